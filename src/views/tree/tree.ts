import * as vscode from 'vscode';
import { messageOf } from '../../core/baton-error';
import { t } from '../../core/l10n';
import { batched } from '../../editor/batched';
import { logError } from '../../editor/log';
import { openRoots } from '../../editor/paths';
import { isStored } from '../../editor/run-facts';
import {
  describeRun,
  isActive,
  isReadyToApply,
  type ListedRun,
  listRuns,
  needsUser,
  runIcon,
  tokensLabel,
} from '../../editor/run-status';
import type { ContextItem, Session } from '../../editor/session';
import type { Changes } from '../review/changes';
import { RowClicks } from './clicks';
import { details, type Node, onClick, Row, referenceItem } from './row';
import { runRows } from './run-rows';

/** Older runs are a search away. */
const RUNS_SHOWN = 50;

function contextRow(items: readonly ContextItem[]): Row {
  const itemRow = ({ key, reference, tokens, private: isPrivate }: ContextItem): Row =>
    new Row({
      id: `context/${key}`,
      ...referenceItem(reference),
      description: details(tokens !== undefined && tokensLabel(tokens), isPrivate && t('private')),
      contextValue: 'context',
      target: { key },
    });
  return new Row({
    id: 'context',
    label: t('Context'),
    description: tokensLabel(items.reduce((sum, item) => sum + (item.tokens ?? 0), 0)),
    tooltip: t('Goes with your next message'),
    icon: 'attach',
    expanded: true,
    children: () => items.map(itemRow),
  });
}

/** The states that need the user or may soon, in the order in which the tree lists and counts them. */
const OPEN_STATES: [has: (run: ListedRun) => boolean, count: (count: number) => string][] = [
  [needsUser, (count) => t('{0} waiting', count)],
  [isReadyToApply, (count) => t('{0} ready', count)],
  [isActive, (count) => t('{0} working', count)],
];

function rank(run: ListedRun): number {
  const index = OPEN_STATES.findIndex(([has]) => has(run));
  return index < 0 ? OPEN_STATES.length : index;
}

/** Such as `1 waiting · 2 working`. */
function countOpenRuns(runs: readonly ListedRun[]): string {
  return details(
    ...OPEN_STATES.map(([, words], index) => {
      const { length } = runs.filter((run) => rank(run) === index);
      return length > 0 && words(length);
    }),
  );
}

const keyOf = (node: Node | undefined): string => (node instanceof Row ? `row ${node.item.id}` : `run ${node ?? ''}`);

/** A row as VS Code has it. `children` is set once it has asked for them. */
interface Drawn {
  node: Node | undefined;
  item?: vscode.TreeItem;
  children?: Drawn[];
  /** VS Code has been told to fetch the children again, and has not done so yet. */
  stale?: boolean;
}

/**
 * VS Code forgets the rows below a changed one until it has fetched them again, and cannot say meanwhile whose
 * button was clicked. So the tree remembers what it has drawn, and reports only the rows that differ.
 */
class BatonTree implements vscode.TreeDataProvider<Node> {
  readonly changed = new vscode.EventEmitter<Node | undefined>();
  readonly onDidChangeTreeData = this.changed.event;
  readonly clicks = new RowClicks();
  private runs = new Map<string, ListedRun>();
  private readonly root: Drawn = { node: undefined };

  constructor(
    private readonly session: Session,
    private readonly changes: Changes,
    /** A change during a fetch was compared with the rows from before it, so another update must follow. */
    private readonly onFetch: () => void,
  ) {}

  async getChildren(node?: Node): Promise<Node[]> {
    const nodes = await this.childrenOf(node);
    this.onFetch();
    const parent = this.drawnRows().find((row) => keyOf(row.node) === keyOf(node));
    // The rows below each child are remembered until VS Code has fetched those again too.
    const before = new Map(parent?.children?.map((row) => [row.item?.id, row]));
    const children = nodes.map((child) => {
      const item = this.itemOf(child);
      return { ...before.get(item.id), node: child, item };
    });
    if (parent) Object.assign(parent, { children, stale: false });
    return nodes;
  }

  getTreeItem(node: Node): vscode.TreeItem {
    return this.clicks.steady(this.itemOf(node));
  }

  private itemOf(node: Node): vscode.TreeItem {
    if (node instanceof Row) return node.item;
    const run = this.runs.get(node);
    if (!run) return { label: node };
    const isOpen = node === this.session.run?.state.id;
    const { Expanded, Collapsed } = vscode.TreeItemCollapsibleState;
    const description = details(run.race ? t('race') : run.parent !== undefined && t('retry'), describeRun(run));
    return {
      // A new id makes VS Code forget whether the row was expanded, so that only the open run is.
      id: isOpen ? `${node}/shown` : node,
      label: run.title,
      description,
      tooltip: [run.title, details(run.chain, description), run.headline, run.damage].filter(Boolean).join('\n'),
      accessibilityInformation: { label: `${run.title}, ${description}` },
      iconPath: runIcon(run),
      contextValue: run.interrupted && !run.damage ? 'runInterrupted' : 'run',
      collapsibleState: isOpen ? Expanded : Collapsed,
      command: onClick('openRun', node),
    };
  }

  async update(parent = this.root): Promise<void> {
    const drawn = parent.children;
    if (!drawn || parent.stale) return;
    const fresh = await this.childrenOf(parent.node);
    if (drawn !== parent.children) return;
    const items = fresh.map((node) => this.itemOf(node));
    if (items.length !== drawn.length || items.some(({ id }, index) => id !== drawn[index]?.item?.id))
      return this.redraw(parent);
    for (const [index, row] of drawn.entries()) {
      // VS Code knows a row by its identity, so the old object takes on the new one's content.
      if (row.node instanceof Row) Object.assign(row.node, fresh[index]);
      const isSame = JSON.stringify(row.item) === JSON.stringify(items[index]);
      row.item = items[index];
      if (isSame) await this.update(row);
      else this.redraw(row);
    }
  }

  /** Lets the user choose among the rows whose `contextValue` matches. */
  async pickRow(kind: RegExp): Promise<Node | undefined> {
    const choices = this.drawnRows().flatMap(({ node, item }) => {
      if (typeof item?.label !== 'string' || !kind.test(item.contextValue ?? '')) return [];
      const description = typeof item.description === 'string' ? item.description : undefined;
      const { run = '', path } = node instanceof Row ? node.of : {};
      return { node, label: item.label, description, detail: details(path, this.runs.get(run)?.title) };
    });
    const title = t('The list changed as you clicked. Which one did you mean?');
    return (await vscode.window.showQuickPick(choices, { title }))?.node;
  }

  private redraw(row: Drawn): void {
    row.stale = true;
    this.changed.fire(row.node);
  }

  private drawnRows(row = this.root): Drawn[] {
    return [row, ...(row.children ?? []).flatMap((child) => this.drawnRows(child))];
  }

  private async childrenOf(node: Node | undefined): Promise<Node[]> {
    if (node instanceof Row) return (await node.children?.()) ?? [];
    try {
      if (node === undefined) return await this.roots();
      return await runRows((await this.session.engine()).open(node), this.changes);
    } catch (error) {
      return [new Row({ id: `${node}/error`, label: messageOf(error), icon: 'error' })];
    }
  }

  /** With nothing to list, the welcome view shows. */
  private async roots(): Promise<Node[]> {
    if (openRoots().length === 0) return [];
    await this.session.restored();
    const engine = await this.session.engine();
    const { context, run } = this.session;
    // The open run is expanded, so it goes below the others that wait or work, where it does not push them out of view.
    const place = (each: ListedRun): number =>
      each.id === run?.state.id ? Math.max(rank(each), OPEN_STATES.length - 0.5) : rank(each);
    const runs = listRuns(engine).toSorted((a, b) => place(a) - place(b));
    this.runs = new Map(runs.map((summary) => [summary.id, summary]));
    const listed = runs.filter(({ id }, index) => index < RUNS_SHOWN || id === run?.state.id).map(({ id }) => id);
    const older = new Row({ id: 'older', label: t('Older runs…'), icon: 'search', command: onClick('searchRuns') });
    return [
      ...(context.length > 0 ? [contextRow(context)] : []),
      ...listed,
      ...(runs.length > listed.length ? [older] : []),
    ];
  }
}

export function registerTree(session: Session, changes: Changes): vscode.Disposable {
  const tree = new BatonTree(session, changes, () => later.request());
  const view = vscode.window.createTreeView('baton.tree', { treeDataProvider: tree, showCollapseAll: true });

  async function update(): Promise<void> {
    if (view.visible) await tree.update();
    const runs = session.inUse && openRoots().length > 0 ? listRuns(await session.engine()) : [];
    view.description = countOpenRuns(runs);
    // The tree holds the badge, as the chat's view does not exist until it has been opened.
    const waiting = [...session.waiting.map(({ state }) => state), ...runs.filter(needsUser)];
    const value = new Set(waiting.map(({ id }) => id)).size;
    if (value !== (view.badge?.value ?? 0)) view.badge = { value, tooltip: t('A run is waiting for you') };
    // A run in the CLI or in another window sends no events here.
    if (runs.some(isActive)) poll.request();
  }
  let updating = Promise.resolve();
  const queueUpdate = (): void => {
    updating = updating.then(update).catch((error: unknown) => logError(session, error));
  };
  const soon = batched(100, queueUpdate);
  const later = batched(500, queueUpdate);
  const poll = batched(2000, queueUpdate);

  return vscode.Disposable.from(
    soon,
    later,
    poll,
    tree.changed,
    tree.clicks,
    view,
    view.onDidChangeVisibility(soon.request),
    session.onDidChange(soon.request),
    session.onEvent((event) => isStored(event) && later.request()),
    changes.onDidChange(later.request),
    vscode.commands.registerCommand('baton.pickRow', (kind: string) => tree.pickRow(new RegExp(kind))),
  );
}
