import * as vscode from 'vscode';
import { hasUnappliedChanges } from '../../core/attempts';
import { BatonError } from '../../core/baton-error';
import type { Run, UndoResult } from '../../core/engine';
import type { EventOf } from '../../core/events';
import { t } from '../../core/l10n';
import { changesToUndo, redoesFailedAttempt } from '../../core/state-facts';
import { summariseLeft } from '../../core/undo-words';
import type { Hunk } from '../../core/workspace';
import {
  confirm,
  fieldsOf,
  focusChat,
  fromRow,
  registerCommands,
  requireTrust,
  seqOf,
  shownRun,
  textOf,
  withoutLinks,
} from '../../editor/commands/command';
import { locateUri } from '../../editor/paths';
import { handoffsOf, hasChanges } from '../../editor/run-facts';
import type { Session } from '../../editor/session';

const MAX_NAMED = 20;

/** The file that a row, a lens or a button names, else the one in the editor. */
function pathFor(run: Run, argument: unknown): string {
  const named = textOf(argument) ?? fieldsOf(argument).path;
  if (named !== undefined) return named;
  const uri = argument instanceof vscode.Uri ? argument : vscode.window.activeTextEditor?.document.uri;
  if (uri) return locateUri(run.checkout(), uri).path;
  throw new BatonError('usage', t('Open a changed file first.'));
}

async function hunkAtCursor(run: Run, path: string): Promise<string> {
  const cursor = (vscode.window.activeTextEditor?.selection.active.line ?? 0) + 1;
  const distance = ({ line, added }: Hunk): number =>
    Math.max(line - cursor, cursor - (line + Math.max(added.length, 1) - 1), 0);
  const hunks = (await run.changedFiles()).find((file) => file.path === path)?.hunks ?? [];
  const [nearest] = hunks.toSorted((a, b) => distance(a) - distance(b));
  if (nearest) return nearest.id;
  throw new BatonError('usage', t('This run has no changes left in {0}.', path));
}

function reportLeft({ left, git }: UndoResult): void {
  const sentences = [...summariseLeft(left), ...git];
  if (sentences.length > 0) void vscode.window.showWarningMessage(withoutLinks(sentences.join(' ')));
}

function report(result: UndoResult): void {
  const counts = t('Files restored: {0}. Files deleted: {1}.', result.restored.length, result.deleted.length);
  vscode.window.setStatusBarMessage(`$(discard) ${counts}`, 5000);
  reportLeft(result);
}

/** Keep and Revert are queued, so that each sees the result of the one before. */
let deciding: Promise<unknown> = Promise.resolve();

function decide(choice: 'keep' | 'revert', scope: 'file' | 'hunk') {
  return async (session: Session, argument: unknown, hunkId: unknown): Promise<void> => {
    const run = await shownRun(session, argument);
    const path = pathFor(run, argument);
    const hunk =
      scope === 'file' ? undefined : (textOf(hunkId) ?? fieldsOf(argument).hunk ?? (await hunkAtCursor(run, path)));
    if (choice === 'revert') requireTrust();
    const decided = deciding.then(async () => {
      const file = (await run.changedFiles()).find((each) => each.path === path);
      // The button stays for a moment after its click, so a second click finds nothing left to do.
      if (!file || (hunk !== undefined && !file.hunks.some(({ id }) => id === hunk)))
        vscode.window.setStatusBarMessage(t('That change is no longer up for review.'), 5000);
      else if (choice === 'keep') await run.keep(path, hunk);
      else reportLeft(await run.revert(path, hunk));
    });
    deciding = decided.catch(() => undefined);
    await decided;
  };
}

function handoffRow(handoff: EventOf<'handoff'>): vscode.QuickPickItem & { seq: number } {
  const description = `${handoff.model} · ${new Date(handoff.time).toLocaleTimeString(vscode.env.language)}`;
  return { seq: handoff.seq, label: `${handoff.from} → ${handoff.to}`, description };
}

async function undo(session: Session, argument: unknown): Promise<void> {
  const run = await shownRun(session, argument);
  requireTrust();
  const seq = seqOf(argument);
  const undoable = changesToUndo(run.state);
  if (undoable.length === 0) throw new BatonError('usage', t('This run has no changes to undo.'));
  const wanted = undoable.filter((each) => each.seq > (seq ?? 0));
  if (wanted.length === 0) throw new BatonError('usage', t('No file has changed since this handoff.'));
  // Undo empties a checkout first. Only the next one deletes it, and reaches what is in the workspace.
  const { checkout = 0, undos } = run.state;
  const hasEarlier = wanted.some((each) => each.seq < checkout);
  const staysInCheckout = hasEarlier && hasUnappliedChanges(run.state);
  const losesRedo = hasEarlier && !staysInCheckout && undos.length > 0;
  const changes = staysInCheckout ? wanted.filter((each) => each.seq > checkout) : wanted;
  const pathsOf = (unknown: boolean): string[] => [
    ...new Set(changes.flatMap(({ path, author }) => ((author !== undefined) === unknown ? path : []))),
  ];
  const [own, unknown] = [pathsOf(false), pathsOf(true)];
  const whole = seq === undefined ? t('Undo all changes of this run?') : t('Undo the changes since this handoff?');
  const question = staysInCheckout ? t('Undo the changes in this run’s checkout?') : whole;
  const names = unknown.slice(0, MAX_NAMED).join(', ') + (unknown.length > MAX_NAMED ? ', …' : '');
  const [plain, all] = [t('Undo'), t('Undo these too')];
  const parts = [
    own.length > 0 && {
      button: plain,
      text: losesRedo
        ? t(
            'Files to undo: {0}. Your own later edits stay. The run’s checkout is deleted too, so Redo cannot bring back what you undid there.',
            own.length,
          )
        : t('Files to undo: {0}. Your own later edits stay, and Redo brings everything back.', own.length),
    },
    unknown.length > 0 && {
      button: all,
      text: t('Baton cannot tell who changed these, so the changes may be yours: {0}', names),
    },
  ].flatMap((part) => part || []);
  const detail = parts.map(({ text }) => text).join('\n\n');
  const chosen = await vscode.window.showWarningMessage(
    question,
    { modal: true, detail },
    ...parts.map(({ button }) => button),
  );
  if (chosen === undefined) return;
  const result = await run.undo(seq, { unknown: chosen === all });
  report(result);
  if (result.foundGone)
    void vscode.window.showInformationMessage(
      t(
        'Undo found none of the run’s changes in the files. If they are in a stash or on another branch, bring them back and undo again.',
      ),
    );
}

async function redo(session: Session, argument: unknown): Promise<void> {
  const run = await shownRun(session, argument);
  requireTrust();
  if (run.state.undos.length === 0) throw new BatonError('usage', t('This run has nothing to redo.'));
  if (redoesFailedAttempt(run.state)) {
    const question = t('Bring back the attempt that failed?');
    const detail = t('It was taken back when another model took over. Redo merges it into the files as they are now.');
    if (!(await confirm(question, detail, t('Redo')))) return;
  }
  report(await run.redo());
}

async function retry(session: Session, argument: unknown): Promise<void> {
  const run = await shownRun(session, argument);
  const rows = handoffsOf(run.state).toReversed().map(handoffRow);
  if (rows.length === 0) throw new BatonError('usage', t('This run has no handoff to retry from.'));
  const pick = async (): Promise<{ seq: number } | undefined> =>
    rows.length === 1 ? rows[0] : vscode.window.showQuickPick(rows, { title: t('Retry from which handoff?') });
  const seq = seqOf(argument) ?? (await pick())?.seq;
  if (seq === undefined) return;
  if (hasChanges(run.state)) requireTrust();
  const { chooseModel } = await import('../../editor/setup/pickers');
  const model = await chooseModel(session, t('Undo the changes since this handoff, and retry with'));
  if (model === undefined) return;
  session.show(await run.retry(seq, model));
  await focusChat();
}

export function registerDecisions(session: Session): vscode.Disposable {
  return registerCommands(session, {
    keepFile: fromRow(/^change$/, decide('keep', 'file')),
    keepHunk: fromRow(/^hunk$/, decide('keep', 'hunk')),
    revertFile: fromRow(/^change(Kept)?$/, decide('revert', 'file')),
    revertHunk: fromRow(/^hunk$/, decide('revert', 'hunk')),
    undo: fromRow(/^(changes|handoff)$/, undo),
    redo,
    retry: fromRow(/^handoff$/, retry),
  });
}
