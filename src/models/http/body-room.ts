/** A larger body, as one with images, is not worth holding on to. */
const MOST_KEPT_BYTES = 8 * 2 ** 20;

let spare: Buffer | undefined;

/**
 * Memory for one request's body, passed on to the next request. Each step sends the whole history again, and new
 * buffers of that size would pile up by the hundred before they are collected.
 */
export class BodyRoom {
  private room: Buffer | undefined;

  /** The parts end to end, intact until `release`. */
  join(parts: readonly Buffer[]): Buffer {
    const size = parts.reduce((sum, part) => sum + part.length, 0);
    const room = spare && spare.length >= size ? spare : Buffer.allocUnsafeSlow(Math.ceil(size * 1.5));
    [this.room, spare] = [room, undefined];
    let end = 0;
    for (const part of parts) {
      room.set(part, end);
      end += part.length;
    }
    return room.subarray(0, size);
  }

  /** Only once nothing can still be reading the body. */
  release(): void {
    if (this.room && this.room.length <= MOST_KEPT_BYTES) spare = this.room;
    this.room = undefined;
  }
}
