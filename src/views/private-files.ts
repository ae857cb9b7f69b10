import * as vscode from 'vscode';
import { BatonError } from '../core/baton-error';
import type { Engine } from '../core/engine';
import { t } from '../core/l10n';
import { batched } from '../editor/batched';
import { confirm, registerCommands } from '../editor/commands/command';
import { chosenUris } from '../editor/commands/context';
import { logError } from '../editor/log';
import { findUri, locateUri } from '../editor/paths';
import type { Session } from '../editor/session';

function pathsFor(engine: Engine, clicked: unknown, selected: unknown): string[] {
  const paths = chosenUris(clicked, selected).map((uri) => locateUri(engine.workspace, uri).path);
  if (paths.length > 0) return paths;
  throw new BatonError('usage', t('Open a file first, or right-click one in the explorer.'));
}

/** The gathered context shows what is private, so it is measured again. */
async function announce(session: Session): Promise<void> {
  session.notifyChange();
  await session.addContext(session.context.map((item) => item.reference));
}

async function markPrivate(session: Session, clicked: unknown, selected: unknown): Promise<void> {
  const engine = await session.engine();
  for (const path of pathsFor(engine, clicked, selected)) engine.privacy.mark(path);
  await announce(session);
}

async function release(session: Session, clicked: unknown, selected: unknown): Promise<void> {
  const engine = await session.engine();
  const { privacy } = engine;
  privacy.refresh();
  const paths = pathsFor(engine, clicked, selected).filter((path) => privacy.isPrivate(path));
  if (paths.length === 0) throw new BatonError('usage', t('This file is not private, so there is nothing to release.'));
  const born = paths.filter((path) => privacy.why(path) === 'born');
  if (born.length > 0) {
    const detail = t('It was made from private files. Read it first: cloud models may then see it as it now is.');
    if (!(await confirm(t('Release {0}?', born.join(', ')), detail, t('Release')))) return;
  }
  try {
    for (const path of paths) privacy.release(path);
  } finally {
    await announce(session);
  }
}

/** The explorer's badge. It also tells the menu which of the files on screen can be released. */
class PrivateBadges implements vscode.FileDecorationProvider {
  private readonly changed = new vscode.EventEmitter<undefined>();
  readonly onDidChangeFileDecorations = this.changed.event;
  private readonly badged = new Set<string>();
  readonly publish = batched(50, () => {
    void vscode.commands.executeCommand('setContext', 'baton.privatePaths', [...this.badged]);
  });
  readonly refresh = batched(200, () => void this.reread());

  constructor(private readonly session: Session) {}

  async provideFileDecoration(uri: vscode.Uri): Promise<vscode.FileDecoration | undefined> {
    const engine = uri.scheme === 'file' ? await this.engine() : undefined;
    const file = engine && findUri(engine.workspace, uri);
    if (!engine || !file) return undefined;
    const isPrivate = engine.privacy.isPrivate(file.path);
    // A menu knows a local file by its system path, and a remote one by its URI's.
    for (const spelling of [uri.fsPath, uri.path]) {
      if (isPrivate === this.badged.has(spelling)) continue;
      if (isPrivate) this.badged.add(spelling);
      else this.badged.delete(spelling);
      this.publish.request();
    }
    return isPrivate ? new vscode.FileDecoration('P', t('Private: only local models may read this')) : undefined;
  }

  private async engine(): Promise<Engine | undefined> {
    return this.session.inUse ? this.session.engine().catch(() => undefined) : undefined;
  }

  private async reread(): Promise<void> {
    try {
      (await this.engine())?.privacy.refresh();
      this.changed.fire(undefined);
    } catch (error) {
      logError(this.session, error);
    }
  }
}

export function registerPrivateFiles(session: Session): vscode.Disposable {
  const badges = new PrivateBadges(session);
  return vscode.Disposable.from(
    badges.publish,
    badges.refresh,
    registerCommands(session, { markPrivate, release }),
    vscode.window.registerFileDecorationProvider(badges),
    session.onDidChange(badges.refresh.request),
    session.onEvent((event) => {
      if ('private' in event && event.private) badges.refresh.request();
    }),
    // A release holds only for the content that was released.
    vscode.workspace.onDidSaveTextDocument(() => session.inUse && badges.refresh.request()),
  );
}
