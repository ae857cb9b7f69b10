/** Items by key, each of which can be taken once, in order. */
class Pool<T> {
  private readonly byKey = new Map<string, T[]>();
  private readonly taken = new Set<T>();

  constructor(
    private readonly items: readonly T[],
    keyOf: (item: T) => string,
  ) {
    for (const item of items.toReversed()) {
      const key = keyOf(item);
      const same = this.byKey.get(key);
      if (same) same.push(item);
      else this.byKey.set(key, [item]);
    }
  }

  /** Only the next few are tried, which keeps the time linear. */
  take(key: string, fits: (item: T) => boolean = () => true): T | undefined {
    const same = this.byKey.get(key) ?? [];
    for (let at = same.length - 1; at >= Math.max(0, same.length - 30); at--) {
      const item = same[at];
      if (item === undefined || !fits(item)) continue;
      same.splice(at, 1);
      this.taken.add(item);
      return item;
    }
    return undefined;
  }

  left(): T[] {
    return this.items.filter((item) => !this.taken.has(item));
  }
}

/** Pairs old items with new ones, by one key after another. */
export class Pairing<T> {
  readonly pairs: [T, T][] = [];

  constructor(
    public lost: T[],
    public gained: T[],
  ) {}

  by(keyOf: (item: T) => string, fits: (old: T, now: T) => boolean = () => true): this {
    if (this.lost.length === 0 || this.gained.length === 0) return this;
    const pool = new Pool(this.gained, keyOf);
    this.lost = this.lost.filter((old) => {
      const now = pool.take(keyOf(old), (item) => fits(old, item));
      if (now !== undefined) this.pairs.push([old, now]);
      return now === undefined;
    });
    this.gained = pool.left();
    return this;
  }
}

/** `compute`, called once for each argument. */
export function memoized<K, V>(compute: (key: K) => V): (key: K) => V {
  const known = new Map<K, { value: V }>();
  return (key) => {
    const entry = known.get(key) ?? { value: compute(key) };
    known.set(key, entry);
    return entry.value;
  };
}

export function lazy<V>(compute: () => V): () => V {
  const get = memoized(compute);
  return () => get(undefined);
}
