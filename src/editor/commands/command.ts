import * as vscode from 'vscode';
import { BatonError, Declined, messageOf } from '../../core/baton-error';
import type { Run } from '../../core/engine';
import type { ErrorCode } from '../../core/errors';
import { t } from '../../core/l10n';
import { logError } from '../log';
import type { Session } from '../session';

type Handler = (session: Session, ...args: unknown[]) => unknown;

/** The argument that a command gets from a tree row: the run, file or handoff that the row shows. */
export class Target {
  constructor(
    readonly of: { run?: string; path?: string; hunk?: string; seq?: number; agent?: string; key?: string },
  ) {}
}

export function fieldsOf(argument: unknown): Target['of'] {
  return argument instanceof Target ? argument.of : {};
}

export function textOf(argument: unknown): string | undefined {
  return typeof argument === 'string' ? argument : undefined;
}

export function seqOf(argument: unknown): number | undefined {
  return typeof argument === 'number' ? argument : fieldsOf(argument).seq;
}

/** Notifications turn `[text](command:…)` into links, and their text may come from a model or a file name. */
export function withoutLinks(text: string): string {
  return text.replaceAll('](', ']\u200b(');
}

function remedy(code: ErrorCode): { title: string; command: string } | undefined {
  switch (code) {
    case 'no_folder':
      return { title: t('Open a folder'), command: 'vscode.openFolder' };
    case 'untrusted':
      return { title: t('Manage workspace trust'), command: 'workbench.trust.manage' };
    case 'no_key':
    case 'no_model':
    case 'bad_key':
    case 'bad_url':
    case 'unknown_model':
    case 'unreachable':
    case 'local_only':
      return { title: t('Set up models'), command: 'baton.setUpModels' };
    case 'internal':
      return { title: t('Show log'), command: 'baton.showLog' };
    default:
      return undefined;
  }
}

export async function showFailure(session: Session, error: unknown): Promise<void> {
  logError(session, error);
  const button = remedy(error instanceof BatonError ? error.code : 'internal');
  const chosen = await vscode.window.showErrorMessage(withoutLinks(messageOf(error)), ...(button ? [button] : []));
  if (chosen) await vscode.commands.executeCommand(chosen.command);
}

/** Registers `baton.NAME` for each handler. An error is shown as a notification, with a button that helps to fix it. */
export function registerCommands(session: Session, handlers: Record<string, Handler>): vscode.Disposable {
  const registered = Object.entries(handlers).map(([name, handler]) =>
    vscode.commands.registerCommand(`baton.${name}`, async (...args: unknown[]) => {
      try {
        await session.restored();
        await handler(session, ...args);
      } catch (error) {
        if (!(error instanceof Declined)) void showFailure(session, error);
      }
    }),
  );
  return vscode.Disposable.from(...registered);
}

/**
 * VS Code gives a command an empty argument if its tree row was being replaced during the click. The command must not
 * then act on the open file or run, as it does from the palette, so the user picks the row. `kind` matches its `contextValue`.
 * A view's title bar passes an empty argument too, so a command that is also there has a twin for rows, `NAMEOfRow`.
 */
export function fromRow(kind: RegExp, handler: Handler): Handler {
  return async (session, ...args) => {
    if (args.length === 0 || args[0]) return handler(session, ...args);
    const row = await vscode.commands.executeCommand('baton.pickRow', kind.source);
    return row === undefined ? undefined : handler(session, row);
  };
}

/** The run that the chat shows. If `argument` is a tree row, its run is opened first. */
export async function shownRun(session: Session, argument?: unknown): Promise<Run> {
  const { run: id } = fieldsOf(argument);
  if (id !== undefined) session.show((await session.engine()).open(id));
  if (session.run) return session.run;
  throw new BatonError('usage', t('No run is open. Describe a change in the chat, or open an earlier run.'));
}

/** A command that is hidden from the menus can still be called, so each one that writes files must call this. */
export function requireTrust(): void {
  if (vscode.workspace.isTrusted) return;
  throw new BatonError('untrusted', t('Baton changes no files in Restricted Mode. Trust this folder first.'));
}

export async function confirm(message: string, detail: string, action: string): Promise<boolean> {
  return (await vscode.window.showWarningMessage(message, { modal: true, detail }, action)) === action;
}

/** Resolves to whether the chat was visible already. */
export async function focusChat(): Promise<boolean> {
  return vscode.commands.executeCommand<boolean>('baton.focusChat');
}
