import { readdirSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { BatonError } from '../core/baton-error';
import type { Root, Workspace } from '../core/workspace';

export interface RuleFile {
  path: string;
  text: string;
}

const CANDIDATES = ['AGENTS.md', 'CLAUDE.md', '.github/copilot-instructions.md'];
const MOST_CHARACTERS = 32_000;
const MOST_IMPORTS = 10;

/** For each root, the first rules file that has any text, and the Markdown files that it imports as `@path`. */
export async function projectRules(workspace: Workspace): Promise<RuleFile[]> {
  const rules = new Map<string, RuleFile>();
  for (const root of workspace.roots) {
    for (const candidate of CANDIDATES) {
      const first = await readRules(workspace, spelledOnDisk(root, candidate));
      if (!first) continue;
      for (const file of await withImports(workspace, first)) rules.set(file.path, file);
      break;
    }
  }
  return [...rules.values()];
}

function spelledOnDisk(root: Root, candidate: string): string {
  const wanted = join(root.path, candidate);
  try {
    const neighbours = readdirSync(dirname(wanted)).map((name) => join(dirname(wanted), name));
    if (neighbours.includes(wanted)) return wanted;
    return neighbours.find((file) => file.toLowerCase() === wanted.toLowerCase()) ?? wanted;
  } catch {
    return wanted;
  }
}

async function withImports(workspace: Workspace, first: RuleFile): Promise<RuleFile[]> {
  const files = [first];
  for (const file of files) {
    const prose = file.text.replace(/```[^]*?```|`[^`\n]*`/g, '');
    for (const [, target = ''] of prose.matchAll(/(?:^|\s)@([^\s@~]+\.md)\b/gi)) {
      if (files.length > MOST_IMPORTS) return files;
      const imported = await readRules(workspace, posix.join(posix.dirname(file.path), target));
      if (imported && !files.some(({ path }) => path === imported.path)) files.push(imported);
    }
  }
  return files;
}

async function readRules(workspace: Workspace, spelling: string): Promise<RuleFile | undefined> {
  try {
    const file = workspace.locate(spelling);
    // Rules go to every model, so a link named AGENTS.md must not bring in `.env`.
    if (file.kind !== 'file' || !/(\.mdc?|rules)$/i.test(file.path)) return undefined;
    const text = (await workspace.readText(file)).text.replace(/\r\n?/g, '\n').trim();
    if (text === '') return undefined;
    if (text.length <= MOST_CHARACTERS) return { path: file.path, text };
    const kept = text.slice(0, MOST_CHARACTERS).replace(/[\uD800-\uDBFF]$/, '');
    return { path: file.path, text: `${kept}\n[Cut short. The rest is in ${file.path}.]` };
  } catch (error) {
    if (error instanceof BatonError) return undefined;
    throw error;
  }
}
