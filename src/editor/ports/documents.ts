import { basename } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import * as vscode from 'vscode';
import { withLf } from '../../checkout/encoding';
import { resolveLinks } from '../../checkout/home';
import type { Documents, OpenDocument } from '../../core/host';
import { t } from '../../core/l10n';
import { confirm } from '../commands/command';
import { isNewerOnDisk } from '../newer-on-disk';

const SAVE_MS = 10_000;
const POLL_MS = 10;

/** A file can be opened through a link, or in another letter case, so paths are compared only in their real form. */
export const realPath = (uri: vscode.Uri): string => resolveLinks(uri.fsPath);

function onDisk(): vscode.TextDocument[] {
  return vscode.workspace.textDocuments.filter((document) => document.uri.scheme === 'file' && !document.isClosed);
}

function isInFront(document: vscode.TextDocument): boolean {
  const input = vscode.window.tabGroups.activeTabGroup.activeTab?.input;
  if (input instanceof vscode.TabInputTextDiff) return input.modified.toString() === document.uri.toString();
  return input instanceof vscode.TabInputText && input.uri.toString() === document.uri.toString();
}

/** One replacement, from the first differing character to the last, so that cursors around it stay put. */
function smallestEdit(document: vscode.TextDocument, after: string): vscode.TextEdit {
  const before = document.getText();
  const wanted = document.eol === vscode.EndOfLine.CRLF ? after.replaceAll('\n', '\r\n') : after;
  const shortest = Math.min(before.length, wanted.length);
  // Half of a CRLF or of a surrogate pair is no place to cut.
  const splitsPair = (offset: number): boolean => /[\n\udc00-\udfff]/.test(before.charAt(offset));
  let head = 0;
  while (head < shortest && before[head] === wanted[head]) head++;
  if (head > 0 && splitsPair(head)) head--;
  let tail = 0;
  while (tail < shortest - head && before.at(-1 - tail) === wanted.at(-1 - tail)) tail++;
  if (tail > 0 && splitsPair(before.length - tail)) tail--;
  const range = new vscode.Range(document.positionAt(head), document.positionAt(before.length - tail));
  return vscode.TextEdit.replace(range, wanted.slice(head, wanted.length - tail));
}

/** Saving without formatters works only on the active tab, so this activates the document for the time of `work`. */
async function inFront<Result>(
  document: vscode.TextDocument,
  work: (editor: vscode.TextEditor) => Promise<Result>,
): Promise<Result> {
  const previous = vscode.window.activeTextEditor;
  if (previous?.document === document && isInFront(document)) return work(previous);
  try {
    return await work(await vscode.window.showTextDocument(document, { preserveFocus: true, preview: false }));
  } finally {
    if (previous && !previous.document.isClosed) {
      await vscode.window.showTextDocument(previous.document, { viewColumn: previous.viewColumn, preserveFocus: true });
    }
  }
}

/** Errors are ignored here: VS Code shows them to the user, and the caller checks the file on disk. */
async function save(document: vscode.TextDocument): Promise<void> {
  await Promise.allSettled([
    isInFront(document)
      ? vscode.commands.executeCommand('workbench.action.files.saveWithoutFormatting')
      : document.save(),
  ]);
}

export function saveWithoutFormatting(document: vscode.TextDocument): Promise<void> {
  return inFront(document, () => save(document));
}

/** Asks nothing where Auto Save would save the text anyway. */
export async function maySave(documents: readonly vscode.TextDocument[]): Promise<boolean> {
  const names = documents
    .filter((document) => vscode.workspace.getConfiguration('files', document).get('autoSave') === 'off')
    .map(({ uri }) => basename(uri.fsPath));
  if (names.length === 0) return true;
  const detail = t('To go on, Baton must save what you have typed in: {0}', names.join(', '));
  return confirm(t('Save your unsaved text too?'), detail, t('Save and go on'));
}

/**
 * Only documents that the user has changed, or may be typing in, count as open. Any other is written on
 * disk, byte for byte, and the editor reloads it as one more step on its undo stack.
 */
export class EditorDocuments implements Documents {
  private readonly inTurn = pLimit(1);

  get(absolute: string): OpenDocument | undefined {
    const real = resolveLinks(absolute);
    const document = onDisk().find((each) => (each.isDirty || isInFront(each)) && realPath(each.uri) === real);
    if (!document) return undefined;
    return {
      text: document.getText(),
      unsaved: document.isDirty,
      ...(isNewerOnDisk(document) && { newerOnDisk: true }),
    };
  }

  unsavedPaths(): string[] {
    return onDisk().flatMap((document) => (document.isDirty ? [realPath(document.uri)] : []));
  }

  maySave(absolutes: readonly string[]): Promise<boolean> {
    const paths = new Set(absolutes.map((absolute) => resolveLinks(absolute)));
    return maySave(onDisk().filter((document) => document.isDirty && paths.has(realPath(document.uri))));
  }

  /** Edits are queued, because each may need to activate its tab. */
  replace(absolute: string, before: string, after: string): Promise<boolean> {
    return this.inTurn(() => this.editAndSave(resolveLinks(absolute), withLf(before), withLf(after)));
  }

  private async editAndSave(absolute: string, before: string, after: string): Promise<boolean> {
    const candidates = onDisk().filter((each) => realPath(each.uri) === absolute);
    const document = candidates.find((each) => each.isDirty) ?? candidates.find(isInFront) ?? candidates[0];
    if (!document) return false;
    const holdsBefore = (): boolean => withLf(document.getText()) === before;
    if (!holdsBefore()) return false;

    return inFront(document, async (editor) => {
      const { range, newText } = smallestEdit(document, after);
      const edited = document.version + 1;
      let saved = false;
      const listener = vscode.workspace.onDidSaveTextDocument((each) => {
        saved ||= each === document && each.version >= edited;
      });
      try {
        // Not `applyEdit`, which can cut an emoji in half. `edit` also fails if the user types first.
        if (!holdsBefore() || !(await editor.edit((edit) => edit.replace(range, newText)))) return false;
        await save(document);
        // With Auto Save under way the call returns at once, while the file is still being written.
        const settled = (): boolean => saved || !document.isDirty || document.isClosed;
        for (const end = Date.now() + SAVE_MS; !settled() && Date.now() < end; ) await sleep(POLL_MS);
        return true;
      } finally {
        listener.dispose();
      }
    });
  }
}
