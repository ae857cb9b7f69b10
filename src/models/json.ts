/** Text that was cut inside an emoji holds half a character, for which services refuse the whole request. */
function wellFormedJson(value: unknown): string {
  const json = JSON.stringify(value);
  if (!json.includes('\\ud')) return json;
  return JSON.stringify(value, (_key, inner: unknown) =>
    typeof inner === 'string' ? inner.replace(/\p{Surrogate}/gu, '\ufffd') : inner,
  );
}

/** Values as the items of a JSON array, without its brackets. */
export function jsonItems(values: readonly unknown[]): Buffer {
  const json = wellFormedJson(values).slice(1, -1);
  // The buffer is cached with its message, and a pooled one would keep Node's whole 8 KB slab alive.
  const bytes = Buffer.allocUnsafeSlow(Buffer.byteLength(json));
  bytes.write(json);
  return bytes;
}

export const COMMA = Buffer.from(',');

export function withCommas(items: readonly Buffer[]): Buffer[] {
  const parts: Buffer[] = [];
  for (const item of items) parts.push(item, COMMA);
  parts.pop();
  return parts;
}

/** A request body around an array that is already serialised, so that a long history costs only a copy. */
export function jsonBody(fields: object, arrayName: string, parts: readonly Buffer[]): Buffer {
  const head = `${wellFormedJson(fields).slice(0, -1)},"${arrayName}":[`;
  return Buffer.concat([Buffer.from(head), ...parts, Buffer.from(']}')]);
}
