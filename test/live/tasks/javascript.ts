import assert from 'node:assert/strict';
import type { Task, Tree } from '../task';

const INSTALL = 'npm install --ignore-scripts --no-audit --no-fund';
const TAPE = "tape 'test/**/*.js'";

/** Drops the linters, bundlers and audits, which take minutes to install and play no part in the tests. */
function keepOnlyTests(tree: Tree, test: string, needed: string[], manifest = 'package.json'): void {
  tree.editJson(manifest, (json) => {
    json.scripts = { test };
    json.devDependencies = Object.fromEntries(needed.map((name) => [name, json.devDependencies[name]]));
  });
}

const strictDepth: Task = {
  name: 'qs-strict-depth',
  kind: 'feature',
  prompt: `When a query string nests deeper than the depth option allows, qs.parse quietly keeps the rest as one literal
key. I want to be able to reject such input. Add a boolean parse option strictDepth, off by default: when it is true and a
key nests deeper than depth, parse throws a RangeError that mentions the depth. Input exactly at the limit is fine, and
with depth 0 nothing is nested, so nothing throws. Document the option in the README. Leave the bundle in dist alone.`,
  prepare(tree) {
    tree.unpack('npm:qs@6.12.3');
    const helpers = 'es-value-fixtures for-each has-override-mistake has-property-descriptors has-symbols iconv-lite';
    keepOnlyTests(tree, TAPE, `${helpers} mock-property object-inspect safer-buffer tape`.split(' '));
    tree.run(`${INSTALL} && npm test`);
  },
  judge(tree) {
    tree.take('npm:qs@6.13.0', /^test\//);
    tree.run(`node_modules/.bin/${TAPE}`);
    assert.match(tree.read('README.md'), /strictDepth/);
  },
  solve: (tree) => tree.take('npm:qs@6.13.0', /^lib\/|^README/),
};

const instanceOf: Task = {
  name: 'error-instanceof',
  kind: 'bug fix and feature',
  prompt: `When two copies of this package are installed, instanceof fails for an error that the other copy made. An error
should be an instance of any class that createError made with the same code, in any copy, and likewise of the classes that
it extends through the Base argument. It must not be an instance of a class with another code, even if someone later
changes the error's code property. Also export a class FastifyError, which can be constructed without arguments, and of
which every error from createError is an instance, across copies too. Errors stay instances of their Base, such as
TypeError. Update the types and the README.`,
  prepare(tree) {
    tree.unpack('npm:@fastify/error@4.1.0');
    keepOnlyTests(tree, 'node --test', []);
    tree.run(`${INSTALL} && npm test`);
  },
  judge(tree) {
    tree.take('npm:@fastify/error@4.2.0', /^test\//);
    tree.run('node --test test/*.js');
  },
  solve: (tree) => tree.take('npm:@fastify/error@4.2.0', /^index\.js/),
};

const DURATION_TEST = `
const assert = require('node:assert/strict');
require('node:test').test('durations', async () => {
  const header = async (options, parseOptions) => {
    const app = require('fastify')().register(require('..'), { parseOptions });
    app.get('/', (_, reply) => reply.setCookie('a', 'b', options).send('ok'));
    const { statusCode, headers } = await app.inject('/');
    return statusCode === 200 ? /Max-Age=([^;]*)/.exec(headers['set-cookie'])?.[1] : statusCode;
  };
  for (const [maxAge, seconds] of [['2h', '7200'], ['7 days', '604800'], ['1500ms', '1'], [60, '60'], ['soon', 500]])
    assert.equal(await header({ maxAge }), seconds);
  assert.equal(await header({}), undefined);
  assert.equal(await header({}, { maxAge: '1m' }), '60');
  assert.equal(await header({ maxAge: 5 }, { maxAge: '1m' }), '5');
  assert.ok(Object.keys(require.cache).some((path) => path.includes('/@lukeed/ms/')));
});
`;

const durations: Task = {
  name: 'cookie-durations',
  kind: 'new dependency',
  prompt: `Let a cookie's maxAge be a duration such as '2h' or '7 days', both in the options of reply.setCookie and in the
plugin's default parseOptions. The Max-Age attribute gets whole seconds, rounded down. A number still means seconds, and
text that is no duration makes setCookie throw. Don't write a parser: add the npm package @lukeed/ms as a runtime
dependency, install it, and use that. Update the types and the README.`,
  prepare(tree) {
    tree.unpack('npm:@fastify/cookie@11.0.2');
    keepOnlyTests(tree, 'node --test', ['fastify', 'sinon']);
    tree.run(`${INSTALL} && npm test`);
  },
  judge(tree) {
    assert.ok(JSON.parse(tree.read('package.json')).dependencies['@lukeed/ms'], '@lukeed/ms is no dependency.');
    assert.match(tree.read('package-lock.json'), /node_modules\/@lukeed\/ms/);
    tree.take('npm:@fastify/cookie@11.0.2', /^test\//);
    tree.write('test/durations.test.js', DURATION_TEST);
    tree.run('node --test test/*.js');
  },
  solve(tree) {
    tree.run(`${INSTALL} @lukeed/ms`);
    tree.edit('plugin.js', (text) =>
      text.replace(
        "require('cookie')",
        `((real) => ({ ...real, serialize: (name, value, { maxAge, ...rest } = {}) => real.serialize(name, value, {
          ...rest, maxAge: typeof maxAge === 'string' ? Math.floor(require('@lukeed/ms').parse(maxAge) / 1000) : maxAge,
        }) }))($&)`,
      ),
    );
  },
};

const CHANNELS = {
  'side-channel': '1.1.0',
  'side-channel-list': '1.0.0',
  'side-channel-map': '1.0.1',
  'side-channel-weakmap': '1.0.2',
};
const CLEAR_TEST = `
const assert = require('node:assert/strict');
for (const name of ${JSON.stringify(Object.keys(CHANNELS))}) {
  const [channel, other] = [require(name)(), require(name)()];
  const keys = [{}, () => {}, 'text', 0];
  assert.equal(channel.clear(), undefined);
  for (const key of keys) for (const each of [channel, other]) each.set(key, 1);
  assert.equal(channel.clear(), undefined);
  for (const key of keys) {
    assert.deepEqual([channel.has(key), channel.get(key), channel.delete(key), other.get(key)], [false, undefined, false, 1]);
    assert.throws(() => channel.assert(key), TypeError);
    channel.set(key, 2);
    assert.equal(channel.get(key), 2);
  }
}
`;

const clearChannels: Task = {
  name: 'channels-clear',
  kind: 'monorepo',
  prompt: `A channel can only be emptied key by key. Give the channels of all four packages a clear() method that forgets
every key, objects and primitives alike, and returns undefined. It is harmless on an empty channel, leaves other channels
alone, and the channel can be used again afterwards. The types should know of it too.`,
  prepare(tree) {
    for (const [name, version] of Object.entries(CHANNELS)) {
      tree.unpack(`npm:${name}@${version}`, `packages/${name}`);
      keepOnlyTests(tree, TAPE, ['tape'], `packages/${name}/package.json`);
    }
    const root = {
      name: 'channels',
      private: true,
      workspaces: ['packages/*'],
      scripts: { test: 'npm test --workspaces' },
    };
    tree.write('package.json', `${JSON.stringify(root, null, 2)}\n`);
    tree.run(`${INSTALL} && npm test`);
  },
  judge(tree) {
    tree.write('clear.js', CLEAR_TEST);
    tree.run('node clear.js');
    for (const [name, version] of Object.entries(CHANNELS)) {
      tree.folder(`packages/${name}`).take(`npm:${name}@${version}`, /^test\//);
      // The first package's type is made of the others'.
      if (name !== 'side-channel') assert.match(tree.read(`packages/${name}/index.d.ts`), /\bclear\b/);
    }
    tree.run("node_modules/.bin/tape 'packages/*/test/*.js'");
  },
  solve(tree) {
    const stores = ['$channelData', '$o', '$m', '$wm = $m'];
    for (const [index, name] of Object.keys(CHANNELS).entries()) {
      const method = `clear: function () { ${stores[index]} = undefined; },`;
      tree.edit(`packages/${name}/index.js`, (text) => text.replace('assert: ', (next) => `${method} ${next}`));
      tree.edit(`packages/${name}/index.d.ts`, (text) => text.replace('assert', 'clear: () => void; $&'));
    }
  },
};

export const JAVASCRIPT = [strictDepth, instanceOf, durations, clearChannels];
