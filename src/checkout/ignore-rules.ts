import { existsSync, readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import ignore, { type Ignore } from 'ignore';
import { decodeText } from './encoding';
import { resolveLinks } from './home';
import { pathBelow } from './roots';

const MAX_IGNORE_FILE_BYTES = 2 ** 20;
/** A matcher remembers every path that it has judged, so it is replaced after this many. */
const MAX_REMEMBERED = 2000;

/** The ignore files of one folder, lowest precedence first. */
export interface FolderRules {
  texts: string[];
  /** A repository of its own, in which the rules of outer folders do not hold. */
  repository: boolean;
}

/** The rules of the folders from a root's repository down to the root, and the user's global ones. */
export interface OuterRules {
  inRepository: boolean;
  global: string;
  /** `below` is the root's path relative to that folder. */
  parents: { below: string; texts: string[] }[];
}

interface Layer {
  matcher: Ignore;
  /** Rules out most paths, in a small part of the matcher's time. */
  mayMatch: RegExp;
  /** A path from the root becomes one from the layer's folder by dropping `cut` characters and adding `lead`. */
  cut: number;
  lead: string;
  judged: number;
}

/**
 * The ignore rules that hold in one folder. Paths are from the root, and a folder's ends in `/`. Snapshots cannot leave
 * this to ripgrep or git: they apply the rules as they were at approval, so that editing `.gitignore` hides no change.
 */
export class IgnoreRules {
  private constructor(
    private readonly outer: OuterRules,
    /** Highest precedence first. */
    private readonly layers: readonly Layer[],
  ) {}

  static above(outer: OuterRules): IgnoreRules {
    const layers = outer.parents.flatMap(({ below, texts }) => layerOf(texts, 0, `${below}/`));
    return new IgnoreRules(outer, [...layers.reverse(), ...layerOf([outer.global], 0, '')]);
  }

  ignores(path: string): boolean {
    for (const layer of this.layers) {
      const { ignored, unignored } = test(layer, path);
      if (ignored || unignored) return ignored;
    }
    return false;
  }

  /** The rules inside a folder that is not itself ignored. */
  inside(folder: string, own: FolderRules | undefined): IgnoreRules {
    const fresh = own?.repository && this.outer.inRepository;
    const inherited = fresh ? layerOf([this.outer.global], 0, '') : this.layers.map((layer) => unignore(layer, folder));
    return new IgnoreRules(this.outer, [...layerOf(own?.texts ?? [], folder.length, ''), ...inherited]);
  }
}

/** `names` are the folder's entries. */
export function readFolderRules(absolute: string, names: ReadonlySet<string>): FolderRules | undefined {
  const repository = names.has('.git');
  const files = names.has('.gitignore') ? ['.gitignore'] : [];
  if (!repository && files.length === 0) return undefined;
  const paths = [...(repository ? [excludeFile(absolute)] : []), ...files.map((name) => join(absolute, name))];
  return { repository, texts: paths.map(readRules) };
}

export function readOuterRules(root: string): OuterRules {
  const real = resolveLinks(root);
  const alone: OuterRules = { inRepository: false, global: globalRules(), parents: [] };
  const parents: OuterRules['parents'] = [];
  for (let folder = real; !existsSync(join(folder, '.git')); ) {
    if (dirname(folder) === folder) return alone;
    folder = dirname(folder);
    const texts = [excludeFile(folder), join(folder, '.gitignore')].map(readRules);
    parents.unshift({ below: pathBelow(folder, real) ?? '', texts });
  }
  const outer = { ...alone, inRepository: true, parents };
  // A folder that its enclosing repository ignores, as is common under a dotfiles repository, is a project of its own.
  const hidden = parents.some(({ below, texts }) =>
    layerOf(texts, 0, '').some((layer) => test(layer, `${below}/`).ignored),
  );
  return hidden ? alone : outer;
}

function layerOf(texts: readonly string[], cut: number, lead: string): Layer[] {
  const lines = texts
    .flatMap((text) => text.split(/\r?\n/))
    .filter((line) => line.trim() !== '' && !line.startsWith('#'));
  if (lines.length === 0) return [];
  const mayMatch = new RegExp(lines.map((line) => longestLiteral(line).replaceAll('.', '\\.')).join('|'));
  return [{ matcher: newMatcher().add(lines), mayMatch, cut, lead, judged: 0 }];
}

/** Text that every path which the pattern matches must hold. It may be empty. */
function longestLiteral(pattern: string): string {
  const literals = pattern.replace(/[[\\].*/s, '').split(/[^\w.-]/);
  return literals.reduce((longest, literal) => (literal.length > longest.length ? literal : longest));
}

function newMatcher(): Ignore {
  return ignore({ ignorecase: false, allowRelativePaths: true });
}

function test(layer: Layer, path: string): { ignored: boolean; unignored: boolean } {
  const own = layer.lead + path.slice(layer.cut);
  if (!layer.mayMatch.test(own)) return { ignored: false, unignored: false };
  if (++layer.judged % MAX_REMEMBERED === 0) layer.matcher = newMatcher().add(layer.matcher);
  return layer.matcher.test(own);
}

/** A matcher hides all below a folder that it ignores, so it is given an exception when a deeper file un-ignores that folder. */
function unignore(layer: Layer, folder: string): Layer {
  if (folder === '' || !test(layer, folder).ignored) return layer;
  const literal = (layer.lead + folder.slice(layer.cut)).replace(/[\\*?[\]]/g, '\\$&');
  return { ...layer, matcher: newMatcher().add(layer.matcher).add(`!/${literal}`) };
}

/** In a submodule or a worktree, `.git` is a file that says where the repository is. */
function excludeFile(folder: string): string {
  const git = resolve(folder, /^gitdir: (.+)/.exec(readRules(join(folder, '.git')))?.[1] ?? '.git');
  return resolve(git, readRules(join(git, 'commondir')).trim(), 'info', 'exclude');
}

function globalRules(): string {
  const config = join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'git');
  const settings = [join(homedir(), '.gitconfig'), join(config, 'config')].map(readRules).join('\n');
  const named = /^\s*excludesfile\s*=\s*"?(.+?)"?\s*$/im.exec(settings)?.[1];
  return readRules(named?.replace(/^~/, homedir()) ?? join(config, 'ignore'));
}

function readRules(absolute: string): string {
  try {
    const stats = statSync(absolute);
    return stats.isFile() && stats.size <= MAX_IGNORE_FILE_BYTES
      ? (decodeText(readFileSync(absolute))?.text ?? '')
      : '';
  } catch {
    return '';
  }
}
