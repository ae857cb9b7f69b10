// The rules that users keep for coding agents: AGENTS.md, and the files of Claude Code and Copilot.
import { existsSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { globMatcher } from '../checkout/globs';
import { pathBelow } from '../checkout/roots';
import { DEPENDENCY_FOLDERS } from '../checkout/folders';
import { entriesOf } from '../core/fs';
import { messageOf } from '../core/baton-error';
import { t } from '../core/l10n';
import type { Workspace } from '../core/workspace';
import { fileFinding, type InstructionFile, ProjectFolder, readInstructionFile } from './instruction-file';
import { filesBelow } from './parse-file';
import type { Finding } from './source';

/** Each holds for the folder that it is found in, and for all below. */
const RULE_FILES = [
  'AGENTS.md',
  'CLAUDE.md',
  '.claude/CLAUDE.md',
  '.github/copilot-instructions.md',
  'GEMINI.md',
  'CLAUDE.local.md',
];
const MAX_IMPORTS = 30;

export interface Rule {
  path: string;
  text: string;
  /** The files that it is for, in words. Absent if it is for all. */
  scope?: string;
}

interface FoundRule extends Rule {
  /** Takes a path below the folder that the rule was found in. Absent if the rule is for all of them. */
  matches?: (path: string) => boolean;
}

/** Reads a folder's rules when a file in it first matters, so that the size of the repository costs nothing. */
export class ProjectRules {
  /** What is wrong with the files read so far, and which of them are not used. */
  readonly problems: Finding[] = [];
  /** Absolute paths of the files read so far. */
  readonly seen = new Set<string>();
  readonly folders: ProjectFolder[];
  private readonly byFolder = new Map<string, FoundRule[]>();

  constructor(workspace: Workspace) {
    this.folders = workspace.roots.map((root) => new ProjectFolder(workspace, root));
  }

  /** The rules of the workspace's own folders and of those above: for every file, and for files that match a glob. */
  atTop(): Rule[] {
    return distinct(
      this.folders.flatMap((project) => project.foldersDownTo(project.real).flatMap((each) => this.in(project, each))),
    );
  }

  /** The rules that hold for this file or folder and not for all, the nearest last. */
  for(path: string): Rule[] {
    const project = this.folders.find(({ prefix }) => path.startsWith(prefix));
    const absolute = project?.absoluteOf(path);
    if (!project || absolute === undefined || pathBelow(project.real, absolute) === undefined) return [];
    if (path.split('/').some((name) => DEPENDENCY_FOLDERS.has(name))) return [];
    const applying = project
      .foldersDownTo(path.endsWith('/') ? resolve(absolute) : dirname(absolute))
      .flatMap((folder) =>
        this.in(project, folder).filter((rule) => rule.matches?.(pathBelow(folder, absolute) ?? '') ?? true),
      );
    return distinct(applying).filter(({ scope }) => scope !== undefined);
  }

  private in(project: ProjectFolder, folder: string): FoundRule[] {
    const known = this.byFolder.get(folder);
    if (known) return known;
    const rules: FoundRule[] = [];
    const base = pathBelow(project.real, folder) ? `${project.pathOf(folder)}/` : '';
    const add = (file: string, read: InstructionFile, globs: readonly string[]): void => {
      const matches = this.matcherOf(file, globs);
      const scope = matches ? globs.map((glob) => base + glob).join(', ') : base || undefined;
      for (const { path = '', text, real } of this.withImports(project, read)) {
        const twin = rules.find((rule) => rule.text === text && rule.scope === scope);
        if (!twin) rules.push({ path, text, scope, matches });
        else if (twin.path !== path)
          this.problems.push(fileFinding(real, 'info', t('This file is not used: {0} has the same text.', twin.path)));
      }
    };
    const entries = entriesOf(folder).map(({ name }) => name);
    for (const name of RULE_FILES) {
      const file = spelledOnDisk(folder, entries, name, base === '');
      const read = file === undefined ? undefined : this.read(project, file);
      if (file && read) add(file, read, []);
    }
    for (const file of entries.includes('.claude') ? filesBelow(join(folder, '.claude', 'rules'), /\.md$/i) : []) {
      const read = this.read(project, file);
      if (read) add(file, read, globsIn(read, 'paths'));
    }
    for (const file of entries.includes('.github') ? copilotInstructions(folder) : []) {
      const read = this.read(project, file);
      // One with only a description is loaded on demand, as a skill is.
      if (!read || (base === '' && !read.field('applyTo') && read.field('description'))) continue;
      const reason = whyCopilotSkips(read);
      if (reason) this.problems.push(fileFinding(file, 'info', reason));
      else add(file, read, globsIn(read, 'applyTo'));
    }
    this.byFolder.set(folder, rules);
    return rules;
  }

  private read(project: ProjectFolder, file: string): InstructionFile | undefined {
    this.seen.add(file);
    const read = readInstructionFile(file, project, this.problems);
    if (read) this.seen.add(read.real);
    return read;
  }

  /** Undefined for globs that cover everything. A rule with a broken glob is applied everywhere rather than nowhere. */
  private matcherOf(file: string, globs: readonly string[]): FoundRule['matches'] {
    if (globs.length === 0 || globs.some((glob) => /^\*\*(?:\/\*{1,2})?$/.test(glob))) return undefined;
    const matcher = (list: readonly string[]): ((path: string) => boolean) =>
      globMatcher(
        list.flatMap((glob) => [glob, `${glob}/**`]),
        { loose: false },
      );
    try {
      const wanted = globs.filter((glob) => !glob.startsWith('!'));
      const included = matcher(wanted.length > 0 ? wanted : ['**']);
      const excluded = matcher(globs.flatMap((glob) => (glob.startsWith('!') ? glob.slice(1) : [])));
      return (path) => included(path) && !excluded(path);
    } catch (error) {
      this.problems.push(fileFinding(file, 'warning', messageOf(error)));
      return undefined;
    }
  }

  /** The file, and the Markdown files of the repository that it imports as `@path`. */
  private withImports(project: ProjectFolder, first: InstructionFile): InstructionFile[] {
    const files = [first];
    for (const file of files) {
      const prose = file.text.replace(/```[^]*?```|`[^`\n]*`/g, '');
      for (const [, written = ''] of prose.matchAll(/(?:^|\s)@([^\s@]+)/g)) {
        const target = /^.*\.md\b/i.exec(written)?.[0] ?? written.replace(/[.,;:)]+$/, '');
        const absolute = resolve(dirname(file.real), target);
        if (!target.startsWith('~/') && !(/\.\w+$/.test(target) && existsSync(absolute))) continue;
        const isAllowed = /^[^~].*\.md$/i.test(target) && pathBelow(project.top, absolute) !== undefined;
        if (!isAllowed || files.length > MAX_IMPORTS) {
          const message = t(
            '"{0}" is not imported. A file can import {1} Markdown files of the repository.',
            target,
            MAX_IMPORTS,
          );
          this.problems.push(fileFinding(file.real, 'info', message));
          continue;
        }
        const imported = this.read(project, absolute);
        if (imported && !files.some(({ real }) => real === imported.real)) files.push(imported);
      }
    }
    return files;
  }
}

export const copilotInstructions = (folder: string): string[] =>
  filesBelow(join(folder, '.github', 'instructions'), /\.instructions\.md$/i);

function whyCopilotSkips(file: InstructionFile): string | undefined {
  if (!file.field('applyTo')) return t('This file is not used. Add "applyTo" to say which files it is for.');
  const excluded = file.field('excludeAgent')?.words() ?? [];
  return excluded.some((word) => /^(?:coding|cloud)-agent$/.test(word.text() ?? ''))
    ? t('This file is not used: "excludeAgent" keeps it from coding agents.')
    : undefined;
}

/** A list, or one text with commas. Quotes are left in where the YAML was not valid. */
function globsIn(file: InstructionFile, key: string): string[] {
  const words = file.field(key)?.words() ?? [];
  return words
    .flatMap((word) => word.words())
    .flatMap((word) => word.text()?.replace(/^(?:- |\[)?['"]?|['"]\]?$/g, '') || []);
}

/** `entries` are the names in `folder`. In a subfolder the letter case counts: `docs/claude.md` is a page, and no rule. */
function spelledOnDisk(
  folder: string,
  entries: readonly string[],
  wanted: string,
  anyCase: boolean,
): string | undefined {
  const parent = dirname(wanted);
  if (parent !== '.' && !entries.includes(parent)) return undefined;
  const names = parent === '.' ? entries : entriesOf(join(folder, parent)).map(({ name }) => name);
  const name = basename(wanted);
  const found = names.includes(name)
    ? name
    : names.find((each) => anyCase && each.toLowerCase() === name.toLowerCase());
  return found && join(folder, parent, found);
}

function distinct(rules: readonly FoundRule[]): Rule[] {
  const isFirst = (rule: Rule, index: number): boolean =>
    rules.findIndex(({ text, scope }) => text === rule.text && (scope === undefined || scope === rule.scope)) === index;
  return rules.filter(isFirst).map(({ path, text, scope }) => ({ path, text, ...(scope !== undefined && { scope }) }));
}
