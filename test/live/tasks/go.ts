import type { Release } from '../releases';
import type { Task } from '../task';

const TESTS = /_test\.go$|^fixtures\//;

function fromReleases(before: Release, after: Release): Pick<Task, 'prepare' | 'judge' | 'solve'> {
  return {
    prepare(tree) {
      tree.unpack(before);
      tree.run('go test ./...');
    },
    judge(tree) {
      tree.take(after, TESTS);
      tree.run('go test -count=1 ./...');
    },
    solve: (tree) => tree.take(after, /(?<!_test)\.go$/),
  };
}

export const GO: Task[] = [
  {
    name: 'godotenv-spaces',
    kind: 'bug fix',
    prompt: `Since the multi-line parser came in, Load, Read and Unmarshal get some ordinary files wrong. Please fix these:
1. An unquoted value ends at its first space. KEY=value value, and KEY: value value, should give "value value", with or
   without a final newline. Space around the value is still trimmed, and a # after a space still starts a comment, while a
   # in the middle of a word does not.
2. A key may hold dots, as in FOO.BAR=foobar.
3. "export" is only a prefix when whitespace follows it: exportFoo=2 sets exportFoo, and export=2 sets export. The prefix
   may be indented.`,
    ...fromReleases('go:github.com/joho/godotenv@v1.5.0', 'go:github.com/joho/godotenv@v1.5.1'),
  },
  {
    name: 'semver-comparisons',
    kind: 'feature',
    prompt: `Version has LessThan and GreaterThan, but I keep writing !a.GreaterThan(b). Add LessThanEqual and
GreaterThanEqual. Also, Equal panics on a nil version: two nil versions should be equal, and a nil one should not equal any
other, whichever side it is on.`,
    ...fromReleases('go:github.com/Masterminds/semver/v3@v3.2.1', 'go:github.com/Masterminds/semver/v3@v3.3.0'),
  },
];
