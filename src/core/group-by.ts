/** Groups the items by key, and keeps their order within each group. Node 20 has no `Map.groupBy`. */
export function groupBy<Item, Key>(items: readonly Item[], keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key) ?? [];
    group.push(item);
    groups.set(key, group);
  }
  return groups;
}

export const byPath = <Item extends { path: string }>(items: readonly Item[]): Map<string, Item[]> =>
  groupBy(items, ({ path }) => path);
