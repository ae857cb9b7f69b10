import { posix } from 'node:path';
import * as vscode from 'vscode';
import { BatonError } from '../../core/baton-error';
import type { ChangedFile, Run } from '../../core/engine';
import { t } from '../../core/l10n';
import { fieldsOf, fromRow, registerCommands, shownRun, textOf } from '../../editor/commands/command';
import { uriOf } from '../../editor/paths';
import type { Session } from '../../editor/session';
import { tickStep } from '../../editor/walkthrough';
import type { Changes } from './changes';

export const BEFORE_SCHEME = 'baton-before';

/** The left side of a diff. It has the file's own path, or the editor would take the pair for a rename. */
function beforeUri(run: Run, file: ChangedFile, uri: vscode.Uri): vscode.Uri {
  return uri.with({ scheme: BEFORE_SCHEME, query: JSON.stringify([run.state.id, file.path]) });
}

/** The workspace's file beside the version that an outside agent wrote. */
export async function showUnlanded(session: Session, run: Run, path: string): Promise<void> {
  const change = run.state.unlanded.get(path);
  if (!change) throw new BatonError('usage', t('No change to {0} is waiting to be kept.', path));
  const { workspace } = await session.engine();
  const uri = uriOf(workspace, path);
  const empty = uri.with({ scheme: BEFORE_SCHEME });
  const sides = [
    workspace.locate(path).kind === 'file' ? uri : empty,
    change.saved ? vscode.Uri.file(change.saved) : empty,
  ];
  await vscode.commands.executeCommand('vscode.diff', ...sides, t('{0} (held back)', posix.basename(path)));
}

export function registerDiffs(session: Session, changes: Changes): vscode.Disposable {
  const updated = new vscode.EventEmitter<vscode.Uri>();

  async function provideTextDocumentContent(uri: vscode.Uri): Promise<string> {
    if (!uri.query) return '';
    const [id, path] = JSON.parse(uri.query) as [string, string];
    const run = (await session.engine()).open(id);
    const file = (await changes.of(run)).find((each) => each.path === path);
    if (file) return file.beforeText ?? '';
    // Reverted since the diff opened, so the two sides are now the same.
    const now = run.checkout().locate(path);
    return now.kind === 'file' ? (await run.checkout().readText(now)).text : '';
  }

  async function reviewChanges(_session: Session, argument: unknown): Promise<void> {
    const run = await shownRun(session, argument);
    const checkout = run.checkout();
    changes.forget();
    const files = await changes.of(run);
    if (files.length === 0) throw new BatonError('usage', t('This run has no changes to review.'));
    const sides = files.map((file) => {
      const uri = uriOf(checkout, file.path);
      const before = file.kind === 'created' ? undefined : beforeUri(run, file, uri);
      return [uri, before, file.kind === 'deleted' ? undefined : uri];
    });
    tickStep(session, 'review');
    const model = run.state.race?.attempts.find((attempt) => attempt.run === run.state.id)?.model;
    await vscode.commands.executeCommand(
      'vscode.changes',
      t('Baton: {0}', [model, run.state.title].filter(Boolean).join(' · ')),
      sides,
    );
  }

  async function openDiff(_session: Session, argument: unknown): Promise<void> {
    const run = await shownRun(session, argument);
    const { hunk, path = textOf(argument) } = fieldsOf(argument);
    const file = (await changes.of(run)).find((each) => each.path === path);
    if (!file) throw new BatonError('usage', t('This run has no changes left in {0}.', path ?? ''));
    const uri = uriOf(run.checkout(), file.path);
    const after = file.kind === 'deleted' ? uri.with({ scheme: BEFORE_SCHEME }) : uri;
    const line = file.hunks.find(({ id }) => id === hunk)?.line;
    const selection = line === undefined ? undefined : new vscode.Range(line - 1, 0, line - 1, 0);
    const title = t('{0} (changes by Baton)', posix.basename(file.path));
    tickStep(session, 'review');
    await vscode.commands.executeCommand('vscode.diff', beforeUri(run, file, uri), after, title, { selection });
  }

  return vscode.Disposable.from(
    updated,
    registerCommands(session, { reviewChanges: fromRow(/^changes$/, reviewChanges), openDiff }),
    vscode.workspace.registerTextDocumentContentProvider(BEFORE_SCHEME, {
      onDidChange: updated.event,
      provideTextDocumentContent,
    }),
    changes.onDidChange(() => {
      for (const { uri } of vscode.workspace.textDocuments) if (uri.scheme === BEFORE_SCHEME) updated.fire(uri);
    }),
  );
}
