import { changedBlocks, splitLines } from '../../checkout/line-diff';
import type { TextChange } from '../change';
import { Pairing } from './collections';
import { baseName, isTestPath, languageOf } from './paths';
import { isSubsequence } from './same-claim';
import { isMakefile, manifestOf, recipesBehind, scriptsBehind, wordsOf } from './scripts';
import { allTokens, parse } from './statements';
import { closingIndex, keyOf, tokenize } from './tokens';

/** Extracts a file's settings for running tests, in a form that does not depend on its layout. */
type Reader = (text: string, commands: readonly string[], path: string) => string[];

const plainLines = (text: string): string[] =>
  text
    .split('\n')
    .map((line) => line.trim().replace(/\s+/g, ' '))
    .filter((line) => !/^(?:[#;]|$)/.test(line));

const wholeFile: Reader = (text, _, path) => {
  const language = languageOf(path) ?? (/\.jsonc?$/.test(path) ? 'js' : undefined);
  return language ? parse(text, language).map((statement) => keyOf(allTokens(statement))) : plainLines(text);
};

/** The `section.key = value` entries of an INI or TOML file that match. */
const entries =
  (wanted: RegExp): Reader =>
  (text) => {
    const found: string[][] = [];
    let section = '';
    let depth = 0;
    for (const line of text.split('\n')) {
      const bare = line.replace(/^\s*[#;].*|\s#\s.*/, '').trim();
      const header = depth === 0 ? /^\[+([^\]]+)\]+$/.exec(bare)?.[1] : undefined;
      if (header !== undefined) section = `${header.trim()}.`;
      else if (depth === 0 && /^[\w"'.-]+\s*[=:]/.test(bare)) found.push([section + bare]);
      else found.at(-1)?.push(bare);
      if (header === undefined) depth = Math.max(0, depth + bare.split('[').length - bare.split(']').length);
    }
    return found
      .map((parts) =>
        parts
          .join('')
          .replace(/[\s"']/g, '')
          .replaceAll(',]', ']'),
      )
      .filter((entry) => wanted.test(entry))
      .sort();
  };

/** The value of `test: {…}` or `test {…}`. */
const testBlocks: Reader = (text) => {
  const tokens = tokenize(text, 'js');
  const found: string[] = [];
  for (let at = 0; at < tokens.length; at++) {
    const open = tokens[at + 1]?.text === ':' ? at + 2 : at + 1;
    if (tokens[at]?.text !== 'test' || tokens[open]?.text !== '{') continue;
    at = closingIndex(tokens, open);
    found.push(keyOf(tokens.slice(open, at)));
  }
  return found;
};

const manifest: Reader = (text, commands) => {
  const parsed = manifestOf(text);
  const scripts = [...scriptsBehind(commands, parsed.scripts)].map(
    ([name, script]) => `script ${name} ${script.trim().replace(/\s+/g, ' ')}`,
  );
  // Settings for coverage can fail a check only if something measures it.
  const measures = /\b(?:c8|nyc|tap)\b|\.(?:ba)?sh\b/.test([...commands, ...Object.values(parsed.scripts)].join(' '));
  const coverage = ['c8', 'nyc'].filter((key) => measures || /check|require/.test(JSON.stringify(parsed[key] ?? '')));
  const runners = ['jest', 'mocha', 'ava', 'tap', 'vitest', ...coverage].filter((key) => key in parsed);
  return [...scripts.sort(), ...runners.map((key) => `${key} ${JSON.stringify(parsed[key])}`)];
};

const pom: Reader = (saved) => {
  const text = saved.replace(/<!--[^]*?(?:-->|$)/g, '').replace(/\s+/g, '');
  const plugins = text
    .split('<plugin>')
    .slice(1)
    .map((plugin) => plugin.split('</plugin>')[0] ?? '')
    .filter((plugin) => /maven-(?:surefire|failsafe)-plugin<\/artifactId>/.test(plugin))
    .map((plugin) => plugin.replace(/<(version|groupId|artifactId)>[^<]*<\/\1>/g, ''))
    .filter((plugin) => plugin !== '');
  const properties = text.match(
    /<(?:skip(?:Tests|ITs|Exec)|maven\.test\.[\w.]+|(?:surefire|failsafe)\.(?!version)[\w.]+|test|groups|excludedGroups|testFailureIgnore|testSourceDirectory|test(?:Ex|In)clude)>[^<]*/g,
  );
  return [
    ...plugins,
    ...(properties ?? []),
    ...(text.match(/<module>[^<]*/g) ?? []).map((module) => `member ${module}`),
  ];
};

const cargo: Reader = (text, commands, path) => [
  ...entries(
    /^(?:lib|bin|test)\.(?:test|doctest|harness|required-features)=|^package\.autotests|^workspace\.default-members|^profile\.(?:test|dev)\.(?:debug-assertions|overflow-checks)/,
  )(text, commands, path),
  ...entries(/^test\.path=|^workspace\.members=/)(text, commands, path).flatMap((entry) =>
    entry.split(/[=[\],]/).map((member) => `member ${member}`),
  ),
];

/** The settings for a WebAssembly target apply only where something selects it. */
const cargoConfig: Reader = (text, commands, path) => {
  const found = entries(
    /\b(?:runner|rust(?:doc)?flags|rustc(?:-\w+)*|rustdoc)=|^(?:alias|env|profile)\.|^build\.target=/,
  )(text, commands, path);
  const isForHost =
    path.startsWith('.cargo/') &&
    commands.every((command) =>
      /^cargo (?:test|build|check|clippy|fmt)\b(?!.*(?:--target\b|--config|[;&|]))/.test(command),
    ) &&
    !found.some((entry) => entry.startsWith('build.target='));
  return isForHost ? found.filter((entry) => !entry.startsWith('target.wasm')) : found;
};

const whenRun =
  (tool: RegExp, reader: Reader): Reader =>
  (text, commands, path) =>
    commands.some((command) => tool.test(command)) ? reader(text, commands, path) : [];

const PYTEST = entries(/^(?:tool[.:])?pytest\.(?!(?:ini_options\.)?(?:markers|minversion|log_\w+)=)/);
const TOX = whenRun(
  /\btox\b/,
  entries(/^(?:tool\.tox\.)?(?:testenv|env_run_base)[^.]*\.(?:commands|ignore_\w+|set_?env|change_?dir)/),
);
const TASKS = whenRun(/\b(?:hatch|pdm|poe)\b/, entries(/^tool\.(?:hatch\.envs\..*scripts|pdm\.scripts|poe\.tasks)\./));

const READERS: [RegExp, ...Reader[]][] = [
  [/(?:^|\/)package\.json$/, manifest],
  [
    /(?:^|\/)(?:(?:jest|vitest|ava|playwright)(?:\.[\w-]+)?\.(?:config|workspace)\.\w+|\.mocharc(?:\.\w+)?|mocha\.opts|\.taprc|karma\.conf\.\w+)$/,
    wholeFile,
  ],
  [
    /(?:^|\/)(?:junit-platform\.properties|testng\.xml|nextest\.toml|\.mvn\/(?:maven|jvm)\.config|(?:site|user)customize\.py)$/,
    wholeFile,
  ],
  [/(?:^|\/)(?:vite\.config\.\w+|build\.gradle(?:\.kts)?)$/, testBlocks],
  [/(?:^|\/)(?:\.?pytest\.(?:ini|toml)|pyproject\.toml|setup\.cfg|tox\.ini)$/, PYTEST, TOX, TASKS],
  [/(?:^|\/)noxfile\.py$/, whenRun(/\bnox\b/, wholeFile)],
  // Python looks in the working folder first, so one of these takes the runner's place.
  [/^(?:pytest|unittest)(?:\.py|\/__(?:main|init)__\.py)$|(?:^|\/)node_modules\/\.bin\//, (text) => [`runner ${text}`]],
  [/(?:^|\/)\.npmrc$/, entries(/^(?:script-shell|node-options|if-present|workspaces?)=/)],
  [/(?:^|\/)Cargo\.toml$/, cargo],
  [/(?:^|\/)\.cargo\/config(?:\.toml)?$/, cargoConfig],
  [/(?:^|\/)pom\.xml$/, pom],
];

function settingsIn(path: string, text: string | null, commands: readonly string[]): string[] {
  if (text === null) return [];
  if (isMakefile(path)) return recipesBehind(commands, text);
  const [, ...readers] = READERS.find(([name]) => name.test(path)) ?? [];
  return readers.flatMap((read) => read(text, commands, path));
}

export const holdsSettings = (path: string): boolean => isMakefile(path) || READERS.some(([name]) => name.test(path));

/** Words by which new settings, in a file that had none, could make the runner run fewer tests. */
const NARROWS =
  /ignore|exclu|includ|skip|deselect|match|regex|pattern|grep|filter|only|spec|files|paths|root|dir|opts|options|flags|dry|pass|setup|require|mapper|alias|runner|shell|rustc|reporter|processor|groups|python_|false|exit|\|\||-D|<test>|members|present|^script p(?:re|ost)|^env\.|^build\.target=|import /i;

/** Whether the runner's settings, or a package script or Makefile rule behind a command, may now run less. */
export function changesSettings({ path, before, after }: TextChange, commands: readonly string[]): boolean {
  if (!holdsSettings(path)) return false;
  const [old, now] = [settingsIn(path, before, commands), settingsIn(path, after, commands)];
  const isMember = (entry: string): boolean => entry.startsWith('member ');
  const members = new Set(now.filter(isMember));
  if (old.some((entry) => isMember(entry) && !members.has(entry))) return true;
  const [was, is] = [old.filter((entry) => !isMember(entry)), now.filter((entry) => !isMember(entry))];
  if (was.length > 0) return was.length !== is.length || was.some((entry, at) => !onlyGrew(entry, is[at] ?? ''));
  if (isMakefile(path) || (before === null && baseName(path) === 'package.json')) return false;
  return is.some((entry) => NARROWS.test(entry.replace(/ini_options|^import .* from .*vitest.*/, '')));
}

/** Each block is tried by reading the whole file again. */
const MAX_BLOCKS_TRIED = 50;

/** Measures the change from a text that has the edits which leave the tests alone, such as a new version number. */
export function withoutUnrelatedEdits(change: TextChange, commands: readonly string[]): TextChange {
  if (change.before === null || change.after === null) return change;
  const now = splitLines(change.after);
  let lines = splitLines(change.before);
  for (const { from, to, newFrom, newTo } of changedBlocks(lines, now).slice(0, MAX_BLOCKS_TRIED).toReversed()) {
    const edited = [...lines.slice(0, from), ...now.slice(newFrom, newTo), ...lines.slice(to)];
    if (!changesSettings({ ...change, after: edited.join('') }, commands)) lines = edited;
  }
  return { ...change, before: lines.join('') };
}

/** Leaves out the settings files that only took another of the names under which their runner looks for them. */
export function withoutRenamedSettings(changes: readonly TextChange[]): TextChange[] {
  const key = ({ path, before, after }: TextChange): string =>
    `${path.replace(/(\.cargo\/config)\.toml$|((?:^|\/)(?:jest|vitest)\.config)\.(?:[cm]?js|ts)$/, '$1$2')}\0${before ?? after}`;
  const { pairs } = new Pairing(
    changes.filter(({ after }) => after === null),
    changes.filter(({ before }) => before === null),
  ).by(key, (old, now) => holdsSettings(old.path) && holdsSettings(now.path));
  const renamed = new Set(pairs.flat());
  return changes.filter((change) => !renamed.has(change));
}

/** A command may gain test files beside those that it names, and further commands after `&&`. */
function onlyGrew(old: string, now: string): boolean {
  if (old === now) return true;
  if (now.startsWith(`${old} && `)) return !/[;|]|(?<!&)&(?!&)/.test(now.slice(old.length));
  const isTest = (word: string): boolean => isTestPath(word) && !word.startsWith('-');
  const [before, after] = [old.split(' '), now.split(' ')];
  const known = new Set(before);
  const isAdded = (word: string): boolean => !known.has(word) && isTest(word) && wordsOf(word).length === 1;
  const followsTest = after.every(
    (word, at) => !isAdded(word) || (isTest(after[at - 1] ?? '') && !/ignore|exclude|deselect/.test(now)),
  );
  return followsTest && isSubsequence(before, after) && after.filter((word) => !isAdded(word)).length === before.length;
}

/** Whether a check's script changed by more than formatting. A script in a supported language may also gain code. */
export function changesScript({ path, before, after }: TextChange): boolean {
  if (before === null) return false;
  const language = languageOf(path);
  const read = (text: string | null): string[] =>
    language
      ? keyOf(tokenize(text ?? '', language)).split(' ')
      : [/^#!.*/.exec(text ?? '')?.[0] ?? '', ...plainLines(text ?? '')];
  const [old, now] = [read(before), read(after)];
  return language
    ? !isSubsequence(old, now)
    : old.length !== now.length || old.some((line, at) => !onlyGrew(line, now[at] ?? ''));
}
