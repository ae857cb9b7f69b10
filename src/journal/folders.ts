import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { resolveLinks } from '../checkout/home';
import { prefixOf } from '../checkout/roots';
import type { RunEvent } from '../core/events';
import type { PlanFile } from '../core/plan';
import type { Root } from '../core/workspace';

type Rename = (path: string) => string;

/**
 * With several folders open, a path starts with its folder's name, so adding or removing a folder changes every path.
 * An event with paths therefore stores which folders were open, and its paths are translated when it is read.
 */
export class Folders {
  /** Name to real path. Undefined for one folder, whose name is in no path. */
  private readonly open: Record<string, string> | undefined;
  /** Whether events with no `folders` were written with one folder open. Version 1 never says. */
  private wasSingle: boolean | undefined = true;

  constructor(private readonly roots: readonly Root[]) {
    this.open =
      roots.length > 1 ? Object.fromEntries(roots.map(({ name, path }) => [name, resolveLinks(path)])) : undefined;
  }

  /** The event as it is stored. */
  stamped(event: RunEvent): RunEvent {
    return this.open && withPaths(event, (path) => path) !== event ? { ...event, folders: this.open } : event;
  }

  /** The stored event, with its paths translated for the folders that are open now. */
  current(stored: RunEvent): RunEvent {
    if (stored.type === 'run_started' && stored.version === 1) this.wasSingle = undefined;
    const { folders } = stored;
    if (!folders && !this.open) return stored;
    delete stored.folders;
    return withPaths(stored, (path) => (folders ? this.fromSeveral(path, folders) : this.fromOne(path)));
  }

  private fromOne(path: string): string {
    const [first] = this.roots;
    if (!first) return path;
    this.wasSingle ??=
      !this.roots.some(({ name }) => path.startsWith(`${name}/`)) || existsSync(join(first.path, path));
    return this.wasSingle ? prefixOf(this.roots, first) + path : path;
  }

  private fromSeveral(path: string, folders: Record<string, string>): string {
    const [name = '', ...rest] = path.split('/');
    if (!Object.hasOwn(folders, name)) return path;
    const root = this.roots.find((each) => resolveLinks(each.path) === folders[name]);
    // A file of a folder that is closed must not pass for one of an open folder.
    return root ? prefixOf(this.roots, root) + rest.join('/') : `../${path}`;
  }
}

/**
 * A copy of the event with the paths that Review, Undo and the plan's scope use renamed. It is the same event if it has
 * none.
 */
function withPaths(event: RunEvent, rename: Rename): RunEvent {
  const file = <Item extends { path: string; from?: string }>(item: Item): Item => ({
    ...item,
    path: rename(item.path),
    ...(item.from !== undefined && { from: rename(item.from) }),
  });
  const entry = (item: PlanFile): PlanFile => ({
    ...file(item),
    ...(item.to !== undefined && { to: rename(item.to) }),
  });
  switch (event.type) {
    case 'effect_started':
      return event.intent.kind === 'write'
        ? { ...event, intent: { ...event.intent, change: file(event.intent.change) } }
        : event;
    case 'agent_started':
      return { ...event, restored: event.restored.map(rename) };
    case 'unlanded':
      return { ...event, changes: event.changes.map(file) };
    case 'agent_finished':
      return { ...event, changes: event.changes.map(file) };
    case 'effect_ended':
      return { ...event, changes: event.changes.map(file) };
    case 'artifact_saved':
    case 'kept':
      return file(event);
    case 'plan_saved':
    case 'plan_approved':
      return { ...file(event), plan: { ...event.plan, files: event.plan.files.map(entry) } };
    case 'plan_amended':
      return { ...event, files: event.files.map(entry) };
    case 'reverting':
      return { ...event, changes: event.changes.map(file), paths: event.paths.map(rename), left: event.left.map(file) };
    case 'applying':
    case 'applied':
      return {
        ...event,
        changes: event.changes.map(file),
        conflicts: event.conflicts.map(rename),
        ...(event.renamed && { renamed: event.renamed.map(file) }),
        left: event.left.map(file),
      };
    case 'reverted':
    case 'redone':
      return { ...event, changes: event.changes.map(file), paths: event.paths.map(rename) };
    default:
      return event;
  }
}
