import { join } from 'node:path';
import { tryLocate } from '../checkout/locate';
import { createPrivacy } from '../privacy/privacy';
import { isPrivateFile } from '../prompt/references';
import type { Catalog } from '../core/definitions';
import type { Located, Root, Workspace } from '../core/workspace';
import { nameOfFile, parseAgent } from '../definitions/agent-file';
import { loadCatalog } from '../definitions/catalog';
import { parseChain } from '../definitions/chain-file';
import { parseUserConfig, parseWorkspaceConfig } from '../definitions/config-file';
import { parseForeignAgent } from '../definitions/foreign/foreign-agent';
import type { Parser } from '../definitions/parse-file';
import { loadSettings } from '../definitions/settings';
import type { Finding, Source } from '../definitions/source';
import type { KnownNames } from '../definitions/targets';
import { outlinePlan } from '../contract/plan-file';
import { workspaceHome } from '../checkout/home';
import { createWorkspace } from '../checkout/workspace';
import type { FileKind } from './file-kind';

export const PARSERS: Record<FileKind, Parser<unknown>> = {
  plan: outlinePlan,
  agent: parseAgent,
  'foreign-agent': parseForeignAgent,
  chain: parseChain,
  'workspace-config': parseWorkspaceConfig,
  'user-config': parseUserConfig,
};

/** A file's current text: from the editor if it is open there, or else from disk. */
export interface SourceFile {
  file: string;
  kind: FileKind;
  text: string;
}

/** The workspace and the definitions that a file is checked against. Call `invalidate` when files have changed. */
export class Project {
  readonly workspace: Workspace;
  /** Tool names by MCP server. Only `baton check` knows any, as the language server starts no MCP server. */
  mcpTools: ReadonlyMap<string, string[]> = new Map();
  private listing: Promise<string[]> | undefined;
  private definitions: (Catalog & { problems: Finding[] }) | undefined;

  constructor(
    readonly roots: readonly Root[],
    readonly home: string,
    private readonly drafts: () => ReadonlyMap<string, string> = () => new Map(),
  ) {
    this.workspace = createWorkspace({ roots });
  }

  get seenFolder(): string {
    return join(workspaceHome(this.home, this.roots), 'seen');
  }

  /** Includes files that still need the user's consent. That is safe, as checking runs nothing. */
  get catalog(): Catalog & { problems: Finding[] } {
    const options = { roots: this.roots, trusted: true, consented: () => true };
    return (this.definitions ??= loadCatalog({ ...options, drafts: this.drafts() }));
  }

  invalidate(what: 'definitions' | 'everything'): void {
    this.definitions = undefined;
    if (what === 'everything') this.listing = undefined;
  }

  paths(): Promise<string[]> {
    return (this.listing ??= this.workspace.list().catch(() => []));
  }

  /** Undefined for a path outside the workspace. */
  locate(path: string): Located | undefined {
    return tryLocate(this.workspace, path);
  }

  /** While the config is broken, any file may be private. */
  isPrivate(file: Located): boolean {
    const { workspace, home, roots } = this;
    const globs = (): string[] => loadSettings({ home, roots, overrides: {} }).private;
    try {
      const privacy = createPrivacy({ workspace, home, globs });
      return isPrivateFile(privacy, file);
    } catch {
      return true;
    }
  }

  /**
   * The names that a file may refer to. Broken files count, so that their errors are not repeated wherever they are
   * named.
   */
  namesFor(kind: FileKind, source: Source): KnownNames {
    const { agents, chains, problems } = this.catalog;
    const broken = problems.filter((problem) => problem.severity === 'error').map((problem) => problem.file);
    const names = (working: Iterable<string>, extension: RegExp): string[] => [
      ...new Set([...working, ...broken.filter((file) => extension.test(file)).map(nameOfFile)]),
    ];
    return {
      agents: names(agents.keys(), /\.md$/i),
      chains: names(chains.keys(), /\.ya?ml$/i),
      steps:
        kind === 'chain'
          ? source.mentions.filter((mention) => mention.kind === 'declaration').map((mention) => mention.text)
          : [...chains.values()].flatMap((chain) => Object.keys(chain.steps)),
    };
  }
}
