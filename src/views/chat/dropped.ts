import * as vscode from 'vscode';
import { BatonError } from '../../core/baton-error';
import { t } from '../../core/l10n';
import type { Session } from '../../editor/session';
import { mentionScope } from './mention-scope';

/** Dropped files, folders and links join the context. */
export async function attachDropped(session: Session, dropped: string[]): Promise<void> {
  const scope = mentionScope(await session.engine(), session.run);
  const references = dropped.map((text) => {
    if (/^https?:\/\//i.test(text)) return { kind: 'url', target: text } as const;
    // In a remote window the page names files by the client's scheme; the path is the same.
    const uri = vscode.Uri.parse(text);
    const { fsPath } = uri.scheme === 'file' ? uri : vscode.Uri.file(uri.path);
    const reference = scope.place(fsPath);
    if (reference) return reference;
    throw new BatonError('usage', t('{0} is not in this workspace. Copy it in, then add it.', fsPath));
  });
  await session.addContext(references);
}
