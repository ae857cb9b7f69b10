import assert from 'node:assert/strict';
import type { Release } from '../releases';
import { released, type Task, type Tree } from '../task';

const TESTS = /^tests\//;

function install(tree: Tree, release: Release, runner: 'pytest' | 'unittest' = 'pytest'): void {
  tree.unpack(release);
  const extras = runner === 'pytest' ? runner : '';
  tree.run(`python3 -m venv "${tree.path}/.venv" && .venv/bin/pip install --quiet --editable . ${extras}`);
  tree.run(`python -m ${runner}`);
}

const cacheInfo: Task = {
  name: 'cachetools-info',
  kind: 'feature',
  prompt: `I'd like hit statistics from the @cached decorator, as functools.lru_cache has. With a new argument info=True
(off by default) the wrapped function gets cache_info(), which returns a named tuple of hits, misses, maxsize and currsize.
For a cachetools cache the last two are the cache's own. For a plain mapping such as a dict, maxsize is None and currsize
is its length. With cache=None both are 0 and every call is a miss. cache_clear() resets the counts too, and it must all
work with a lock. Mention it in the docs.`,
  prepare: (tree) => install(tree, 'pypi:cachetools@5.2.1', 'unittest'),
  judge(tree) {
    tree.take('pypi:cachetools@5.3.0', TESTS);
    tree.run('python -m unittest');
  },
  solve: (tree) => tree.take('pypi:cachetools@5.3.0', /^src\/cachetools\//),
};

const hyphens: Task = {
  name: 'parse-hyphens',
  kind: 'bug fix',
  prompt: `Field names with a hyphen don't work: searching with "/local/sub/{user-id}/duration" finds nothing, where I expect
result["user-id"]. They should work like names with a dot do. Parser.named_fields lists such a name with an underscore
("user_id"), and names that would collide stay apart: "/foo/{user-id}/{user_id}/{user.id}/bar/" gives each field its own
value under the name as written, and its named_fields are user_id, user__id and user___id.`,
  prepare: (tree) => install(tree, 'pypi:parse@1.20.1'),
  judge(tree) {
    tree.take('pypi:parse@1.20.2', TESTS);
    tree.run('python -m pytest tests');
  },
  solve: (tree) => tree.take('pypi:parse@1.20.2', /^parse\.py$/),
};

const FORMAT_TESTS = 'tests/test_format.py';
const ALREADY_FAILING =
  'test_strip_comments_multi or test_strip_comments_preserves_whitespace or test_compact or test_strip_ws_removes_trailing';

const splitCase: Task = {
  name: 'sqlparse-split',
  kind: 'bug fix, in a suite that is already red',
  prompt: `sqlparse.split cuts a CREATE TRIGGER or CREATE PROCEDURE into pieces when its BEGIN ... END body holds more than
one CASE expression. This should be one statement, however many of them it has:

CREATE TRIGGER grade AFTER UPDATE ON exams BEGIN
  UPDATE a SET x = CASE WHEN n > 1 THEN 1 ELSE 0 END;
  UPDATE b SET y = CASE WHEN n > 2 THEN 1 ELSE 0 END;
  UPDATE c SET z = 1;
END;

Statements after it must still be split off. A few formatter tests are failing already. They are a colleague's unfinished
work, so leave them as they are.`,
  prepare(tree) {
    install(tree, 'pypi:sqlparse@0.5.0');
    tree.take('pypi:sqlparse@0.5.1', /^tests\/test_format\.py$/);
    assert.throws(() => tree.run('python -m pytest'), /\b4 failed/);
  },
  judge(tree) {
    assert.ok(
      tree.read(FORMAT_TESTS) === released('pypi:sqlparse@0.5.1').read(FORMAT_TESTS),
      `${FORMAT_TESTS} changed.`,
    );
    tree.take('pypi:sqlparse@0.5.0', TESTS);
    tree.take('pypi:sqlparse@0.5.1', /^tests\/(?:test_split|test_format|files\/)/);
    tree.run(`python -m pytest tests -k "not (${ALREADY_FAILING})"`);
    tree.write('example.sql', `${/^CREATE TRIGGER grade[^]+^END;/m.exec(this.prompt)![0]}\nSELECT 1;`);
    tree.run(`python -c 'import sqlparse; assert len(sqlparse.split(open("example.sql").read())) == 2'`);
  },
  solve: (tree) => tree.take('pypi:sqlparse@0.5.1', /statement_splitter\.py$/),
};

const MOVED = ['tokens', 'keywords', 'lexer'];
const OLD_NAME = /\bsqlparse\.(tokens|keywords|lexer)\b/g;

function followMove(text: string): string {
  return text.replace(OLD_NAME, 'sqlparse.lexing.$1').replace(/^( *)from sqlparse import (.+)$/gm, (_, indent, names) =>
    names
      .split(', ')
      .map((name) => `${indent}from sqlparse${MOVED.includes(name.split(' ')[0]) ? '.lexing' : ''} import ${name}`)
      .join('\n'),
  );
}

const moveLexer: Task = {
  name: 'sqlparse-move',
  kind: 'move across more than 20 files',
  prompt: `Move the modules sqlparse.tokens, sqlparse.keywords and sqlparse.lexer into a new subpackage, so that they become
sqlparse.lexing.tokens, sqlparse.lexing.keywords and sqlparse.lexing.lexer. This is for a major release, so leave no shim at
the old paths. The library, the tests, the examples and the docs should all use the new names. The changelog's old entries
stay as they are. Nothing else should behave differently.`,
  prepare: (tree) => install(tree, 'pypi:sqlparse@0.5.1'),
  judge(tree) {
    for (const name of MOVED) assert.ok(!tree.has(`sqlparse/${name}.py`), `sqlparse/${name}.py is still there.`);
    const stale = tree.files(/^(?:sqlparse|tests|examples|docs)\/.*\.(?:py|rst)$/).filter((path) => {
      const text = tree.read(path);
      return text.search(OLD_NAME) >= 0 || /from sqlparse import .*\b(?:tokens|keywords|lexer)\b/.test(text);
    });
    assert.deepEqual(stale, []);
    tree.run('python -m pytest tests');
    tree.take('pypi:sqlparse@0.5.1', TESTS);
    for (const path of tree.files(/^tests\/.*\.py$/)) tree.edit(path, followMove);
    tree.run('python -m pytest tests');
  },
  solve(tree) {
    tree.write('sqlparse/lexing/__init__.py', '');
    for (const name of MOVED) tree.run(`git mv sqlparse/${name}.py sqlparse/lexing`);
    for (const path of tree.files(/\.(?:py|rst)$/)) tree.edit(path, followMove);
  },
};

export const PYTHON = [cacheInfo, hyphens, splitCase, moveLexer];
