import { posix } from 'node:path';
import { setImmediate as nextTask } from 'node:timers/promises';
import * as vscode from 'vscode';
import type { Engine, RunSummary } from '../../core/engine';
import { t } from '../../core/l10n';
import { linesOf } from '../../editor/commands/context';
import type { Session } from '../../editor/session';
import { addressees, mentionScope } from './mention-scope';
import { PathIndex, type PathMatch } from './path-index';
import type { Completion } from './protocol';
import { mentionOf, urlReference } from './typed-mentions';

const MAX_PATHS = 12;
const MAX_OTHERS = 5;
/** Paths indexed between two turns of the event loop. */
const SLICE = 5000;
const RESOURCES_FRESH_MS = 30_000;

function pathCompletion({ path, folder }: PathMatch): Completion {
  const kind = folder ? 'folder' : 'file';
  const detail = path.includes('/') ? posix.dirname(path) : undefined;
  return { icon: kind, label: posix.basename(path), detail, insert: path, reference: { kind, target: path } };
}

function matching(completions: Completion[], query: string, limit = MAX_OTHERS): Completion[] {
  const wanted = query.toLowerCase();
  return completions
    .filter(({ label, insert, reference }) =>
      `${label} ${insert} ${reference?.kind ?? ''}`.toLowerCase().includes(wanted),
    )
    .slice(0, limit);
}

async function buildIndex(engine: Engine): Promise<PathIndex> {
  const paths = await engine.workspace.list();
  const index = new PathIndex();
  for (let start = 0; start < paths.length; start += SLICE) {
    index.add(paths.slice(start, start + SLICE));
    await nextTask();
  }
  return index;
}

/** Offers what can follow an `@`. */
export class Completer implements vscode.Disposable {
  private index: PathIndex | undefined;
  private indexing: Promise<void> | undefined;
  private stale = true;
  private runs: RunSummary[] | undefined;
  private resources: { at: number; list: Promise<Completion[]> } | undefined;
  private readonly subscriptions: vscode.Disposable;

  constructor(private readonly session: Session) {
    const watcher = vscode.workspace.createFileSystemWatcher('**', false, true, false);
    const expire = (): void => {
      this.stale = true;
    };
    this.subscriptions = vscode.Disposable.from(
      watcher,
      watcher.onDidCreate(expire),
      watcher.onDidDelete(expire),
      vscode.workspace.onDidChangeWorkspaceFolders(expire),
      session.onDidChange(() => {
        this.runs = undefined;
        this.resources = undefined;
      }),
    );
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  /** Calls `offer` at once with what is at hand, and again as each slower source answers. */
  async complete(query: string, leading: boolean, offer: (completions: Completion[]) => void): Promise<void> {
    const url = urlReference(query);
    if (url) return offer([{ icon: 'link', label: query, detail: t('Web page'), insert: query, reference: url }]);
    const engine = await this.session.engine();
    const first = [...(leading ? this.agents(engine, query) : []), ...matching(this.editorState(engine), query)];
    const last = matching(this.earlierRuns(engine), query, query === '' ? 2 : MAX_OTHERS);
    const slow: Completion[] = [];
    let paths = this.paths(query);
    const update = (): void => offer([...first, ...paths, ...last, ...slow]);
    const append = (found: Completion[]): void => {
      slow.push(...found);
      if (found.length > 0) update();
    };
    update();
    const results = await Promise.allSettled([
      this.reindex(engine)?.then(() => {
        paths = this.paths(query);
        update();
      }),
      this.symbols(engine, query).then(append),
      this.mcpResources(engine).then((all) => append(matching(all, query))),
    ]);
    for (const result of results) if (result.status === 'rejected') this.session.log.warn(String(result.reason));
  }

  private paths(query: string): Completion[] {
    return this.index?.search(query, MAX_PATHS).map(pathCompletion) ?? [];
  }

  private reindex(engine: Engine): Promise<void> | undefined {
    if (this.indexing || (this.index && !this.stale)) return this.indexing;
    this.stale = false;
    this.indexing = buildIndex(engine)
      .then((index) => {
        this.index = index;
      })
      .finally(() => {
        this.indexing = undefined;
      });
    return this.indexing;
  }

  private agents(engine: Engine, query: string): Completion[] {
    const all = [...addressees(engine, this.session.run)].map(([name, detail]) => ({
      icon: 'hubot',
      label: name,
      detail,
      insert: mentionOf(name),
    }));
    return matching(all, query, query === '' ? 3 : MAX_OTHERS);
  }

  private editorState(engine: Engine): Completion[] {
    const scope = mentionScope(engine, this.session.run);
    const selection = scope.selection();
    const document = vscode.window.activeTextEditor?.document;
    const active = document && scope.place(document.uri.fsPath);
    const offers: Completion[] = [];
    if (selection) {
      const insert = `${selection.target}:${selection.lines}`;
      offers.push({ icon: 'selection', label: 'selection', detail: insert, insert, reference: selection });
    }
    if (active) offers.push({ ...pathCompletion({ path: active.target, folder: false }), detail: t('Open file') });
    const whole = (kind: 'problems' | 'diff', icon: string, detail: string): Completion => ({
      icon,
      label: kind,
      detail,
      insert: kind,
      reference: { kind, target: '' },
    });
    return [
      ...offers,
      whole('problems', 'warning', t('Errors in the workspace')),
      whole('diff', 'git-compare', t('Uncommitted changes')),
    ];
  }

  private earlierRuns(engine: Engine): Completion[] {
    this.runs ??= engine.runs();
    return this.runs
      .filter(({ id }) => id !== this.session.run?.state.id)
      .map(({ id, title }) => ({
        icon: 'history',
        label: title,
        detail: t('Earlier run'),
        insert: `“${title}”`,
        reference: { kind: 'run', target: id, label: title },
      }));
  }

  private async symbols(engine: Engine, query: string): Promise<Completion[]> {
    if (!/^[\p{L}\p{N}_$]{2,}$/u.test(query)) return [];
    const scope = mentionScope(engine, this.session.run);
    const found = await vscode.commands.executeCommand<vscode.SymbolInformation[] | undefined>(
      'vscode.executeWorkspaceSymbolProvider',
      query,
    );
    return (found ?? []).slice(0, MAX_OTHERS).flatMap(({ name, location }): Completion[] => {
      const target = scope.place(location.uri.fsPath)?.target;
      if (target === undefined) return [];
      const reference = { kind: 'symbol', target, lines: linesOf(location.range), label: name } as const;
      return [{ icon: 'symbol-method', label: name, detail: target, insert: name, reference }];
    });
  }

  private mcpResources(engine: Engine): Promise<Completion[]> {
    if (!this.resources || Date.now() - this.resources.at > RESOURCES_FRESH_MS) {
      const list = engine.mcpResources().then((all) =>
        all.map(
          ({ server, uri, name }): Completion => ({
            icon: 'plug',
            label: name,
            detail: server,
            insert: name,
            reference: { kind: 'resource', target: `${server} ${uri}`, label: name },
          }),
        ),
      );
      this.resources = { at: Date.now(), list };
    }
    return this.resources.list;
  }
}
