import type { Release } from '../releases';
import { released, type Task, type Tree } from '../task';

function install(tree: Tree, release: Release): void {
  tree.unpack(release);
  tree.run('cargo test');
}

/** The tests of a release's inline module whose names match. */
function inlineTests(release: Release, path: string, names: RegExp): string {
  const tests = released(release)
    .read(path)
    .match(/^ {4}#\[test\]\n {4}fn [^]+?^ {4}\}/gm)!;
  return tests.filter((test) => names.test(/fn (\w+)/.exec(test)![1])).join('\n');
}

const jaro: Task = {
  name: 'strsim-jaro',
  kind: 'bug fix that changes expected values',
  prompt: `Our Jaro and Jaro-Winkler scores differ from the standard definitions, and from other libraries. Bring them in
line, including the generic versions:
1. Transpositions are miscounted. Take the matched elements of each input in their own order, count the positions at which
   the two sequences differ, and halve that, rounding down. jaro("a jke", "jane a k") should be 0.6.
2. Winkler's bonus counts at most 4 elements of common prefix.
3. The bonus applies only when the Jaro similarity is above 0.7.
So jaro_winkler("cheeseburger", "cheese fries") becomes about 0.866. Tests and doc examples that pin the old scores need the
new ones.`,
  prepare: (tree) => install(tree, 'crates:strsim@0.10.0'),
  judge(tree) {
    tree.take('crates:strsim@0.11.0', /^tests\//);
    tree.edit(
      'tests/lib.rs',
      (text) => `${text}\nuse strsim::*;\n${inlineTests('crates:strsim@0.11.0', 'src/lib.rs', /jaro/)}`,
    );
    tree.run('cargo test');
  },
  solve: (tree) => tree.take('crates:strsim@0.11.0', /^src\/|^Cargo\.toml$/),
};

const utcOffset: Task = {
  name: 'humantime-offset',
  kind: 'feature',
  prompt: `Timestamps from our database end in +00:00 instead of Z, and parse_rfc3339 rejects them. Make parse_rfc3339 and
parse_rfc3339_weak accept +00:00 wherever they accept Z, with or without fractional seconds. Only UTC is supported, so any
other offset is still an error, as is anything after the offset. A space before the offset, or a short one such as
"2012-01-01T00:00:00+00", is Error::InvalidFormat. Update the doc comments.`,
  prepare: (tree) => install(tree, 'crates:humantime@2.2.0'),
  judge(tree) {
    const tests = inlineTests('crates:humantime@2.3.0', 'src/date.rs', /offset_00/);
    const imports = 'use super::{parse_rfc3339, parse_rfc3339_weak};\nuse std::time::*;';
    tree.edit('src/date.rs', (text) => `${text}\n#[cfg(test)]\nmod later {\n${imports}\n${tests}\n}\n`);
    tree.run('cargo test');
  },
  solve: (tree) => tree.take('crates:humantime@2.3.0', /^src\/date\.rs$/),
};

export const RUST = [jaro, utcOffset];
