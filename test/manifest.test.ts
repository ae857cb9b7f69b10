import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PROJECT } from './editor/code-server';

const text = readFileSync(join(PROJECT, 'package.json'), 'utf8');
const words = JSON.parse(readFileSync(join(PROJECT, 'package.nls.json'), 'utf8'));
const { contributes } = JSON.parse(text);
const found = (within: string, pattern: RegExp) => [...new Set([...within.matchAll(pattern)].map((match) => match[1]))];

describe('the manifest', () => {
  it('uses every string of package.nls.json, and no other', () => {
    assert.deepEqual(found(text, /"%([\w.]+)%"/g).sort(), Object.keys(words).sort());
  });

  it('names only declared commands in menus, keybindings and links', () => {
    const declared = contributes.commands.map(({ command }) => command);
    const named = found(text + JSON.stringify(words), /command(?:": "|:)(baton\.\w+)/g);
    assert.deepEqual(
      named.filter((command) => !declared.includes(command)),
      [],
    );
  });

  it('offers Verify changes in the Source Control view', () => {
    assert.ok(contributes.menus['scm/title'].some(({ command }) => command === 'baton.verifyChanges'));
  });

  it('lets no repository set a setting', () => {
    const scopes = Object.values<{ scope: string }>(contributes.configuration.properties).map(({ scope }) => scope);
    assert.deepEqual([...new Set(scopes)], ['machine']);
  });

  it('names only pictures that exist', () => {
    const missing = found(text, /"(media\/[^"]+)"/g).filter((file) => !existsSync(join(PROJECT, file)));
    assert.deepEqual(missing, []);
  });
});

describe('activation', () => {
  // An editor in which every call succeeds and nothing is stored.
  const activateAndReport = `
    const anything = () => new Proxy(function () {}, {
      get: (own, key) => key === 'prototype' ? own.prototype : key === 'then' ? undefined
        : key === Symbol.toPrimitive ? () => '' : key === Symbol.iterator ? [][Symbol.iterator].bind([]) : anything(),
      set: () => true,
      apply: anything,
      construct: anything,
    });
    const Module = require('node:module');
    const load = Module._load;
    const names = 'Disposable EventEmitter CodeActionKind StatusBarAlignment Uri commands env l10n languages window workspace';
    const vscode = Object.fromEntries(names.split(' ').map((name) => [name, anything()]));
    Module._load = (name, ...rest) => (name === 'vscode' ? vscode : load(name, ...rest));
    const workspaceState = { get: (_key, fallback) => fallback };
    require('./dist/extension.js').activate({ subscriptions: [], workspaceState, secrets: anything(), extension: anything() });
    const loaded = () => ({
      zod: Object.keys(globalThis).some((name) => name.startsWith('__zod')),
      libraries: Object.keys(require.cache).filter((file) => require('node:path').basename(file).startsWith('lib-')),
    });
    const afterActivation = loaded();
    require('zod');
    console.log(JSON.stringify({ afterActivation, zodIsSeen: loaded().zod }));
    process.exit();
  `;

  it('evaluates neither zod nor an SDK', () => {
    const report = execFileSync(process.execPath, ['-e', activateAndReport], { cwd: PROJECT, encoding: 'utf8' });
    assert.deepEqual(JSON.parse(report), {
      afterActivation: { zod: false, libraries: [] },
      zodIsSeen: true,
    });
  });
});
