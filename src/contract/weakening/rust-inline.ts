import { parse, type Statement } from './statements';
import { codeOf, keyOf } from './tokens';

const FOR_TESTS = /^#\[(?:cfg\((?:all\((?:[^()]*,)?)?test\b|(?:\w+::)*test\b)/;

/** Whether the item is compiled for tests only. */
export const isTestItem = ({ attributes }: Statement): boolean =>
  attributes.some((attribute) => FOR_TESTS.test(codeOf(attribute.slice(0, 30))));

export interface Doctest {
  /** What follows the fence, such as `ignore`. */
  flags: string[];
  code: string;
  /** The fence's line, from 1. */
  line: number;
}

export function doctestsIn(text: string): Doctest[] {
  const found: Doctest[] = [];
  let open: Doctest | undefined;
  text.split('\n').forEach((line, at) => {
    const doc = /^\s*\/\/[/!](.*)/.exec(line)?.[1]?.trim();
    if (doc === undefined) open = undefined;
    else if (!/^(?:```|~~~)/.test(doc)) {
      if (open) open.code += `${doc.replace(/^#(?: |$)/, '')}\n`;
    } else if (open) open = undefined;
    else
      found.push((open = { flags: doc.replace(/ignore-\w+/g, 'ignore').match(/\w+/g) ?? [], code: '', line: at + 1 }));
  });
  return found.filter(({ flags }) =>
    flags.every((flag) => /^(?:rust|ignore|no_run|should_panic|compile_fail|edition\d+|E\d+)$/.test(flag)),
  );
}

interface Edit {
  start: number;
  end: number;
  text: string;
}

/** The old code with the new tests: the items under `#[cfg(test)]`, and the doc comments whose examples differ. */
export function withFinalTests(before: string, after: string): string {
  const edits: Edit[] = [];
  const examples = (gap: string): string => JSON.stringify(doctestsIn(gap).map(({ flags, code }) => [flags, code]));
  const source = (text: string, items: Statement[]): string =>
    items.map(({ first, last }) => text.slice(first.start, last.end)).join('\n');
  const gaps = (items: Statement[], start: number): number[] => [start, ...items.map(({ last }) => last.end)];
  const inside = ({ tokens }: Statement, text: string): number => text.indexOf('{', tokens.at(-1)?.end) + 1;

  const merge = (old: Statement[], now: Statement[], from: number, newFrom: number, end: number): void => {
    const [oldTests, newTests] = [old.filter(isTestItem), now.filter(isTestItem)];
    const newGaps = gaps(now, newFrom);
    const oldGaps = gaps(old, from);
    const byName = new Map(
      now.map((item, at) => [nameOf(item), { item, gap: after.slice(newGaps[at], item.first.start) }]),
    );
    const testsDiffer = source(before, oldTests) !== source(after, newTests);
    old.forEach((item, at) => {
      const start = oldGaps[at] ?? from;
      if (isTestItem(item)) {
        // Its doc comment goes with it, as one that documents nothing does not compile.
        const doc = before.slice(start, item.first.start).search(/\/\/\//);
        if (testsDiffer) edits.push({ start: doc < 0 ? item.first.start : start + doc, end: item.last.end, text: '' });
        return;
      }
      const match = byName.get(nameOf(item));
      if (!match) return;
      if (examples(before.slice(start, item.first.start)) !== examples(match.gap))
        edits.push({ start, end: item.first.start, text: match.gap });
      if (
        item.last.text === '}' &&
        item.tokens.some(({ text }) => /^(?:mod|impl|trait)$/.test(text)) &&
        !item.tokens.some(({ text }) => text === 'fn')
      )
        merge(item.children, match.item.children, inside(item, before), inside(match.item, after), item.last.start);
    });
    if (testsDiffer) edits.push({ start: end, end, text: `\n${source(after, newTests)}\n` });
  };
  merge(parse(before, 'rust'), parse(after, 'rust'), 0, 0, before.length);

  let done = 0;
  let merged = '';
  for (const { start, end, text } of edits) {
    merged += before.slice(done, start) + text;
    done = end;
  }
  return merged + before.slice(done);
}

function nameOf({ tokens }: Statement): string {
  const parameters = tokens.findIndex(({ text }, at) => text === '(' && tokens[at - 1]?.text !== 'pub');
  return keyOf(parameters < 0 ? tokens : tokens.slice(0, parameters));
}
