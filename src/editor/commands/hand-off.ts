import { posix } from 'node:path';
import * as vscode from 'vscode';
import { pendingPlan } from '../../core/state-facts';
import { DEFAULT_CHAIN } from '../../core/constants';
import { BatonError } from '../../core/baton-error';
import type { Engine } from '../../core/engine';
import { t } from '../../core/l10n';
import type { Workspace } from '../../core/workspace';
import { findUri, locateUri } from '../paths';
import { pendingApproval } from '../run-facts';
import { type Session } from '../session';
import { fieldsOf, focusChat, registerCommands, requireTrust } from './command';

/** The chosen chain, if it implements plans. */
export function planningChain(engine: Engine, chosen: string): string {
  const steps = Object.values(engine.catalog().chains.get(chosen)?.steps ?? {});
  return steps.some((step) => step.verify) ? chosen : DEFAULT_CHAIN;
}

function namedPlan(workspace: Workspace, argument: unknown): string | undefined {
  if (argument instanceof vscode.Uri) return locateUri(workspace, argument).path;
  if (typeof argument !== 'string') return fieldsOf(argument).path;
  return argument.startsWith('file:')
    ? locateUri(workspace, vscode.Uri.parse(argument)).path
    : workspace.locate(argument).path;
}

function planInEditor(workspace: Workspace): { path: string; document: vscode.TextDocument } | undefined {
  const document = vscode.window.activeTextEditor?.document;
  const path = document && findUri(workspace, document.uri)?.path;
  if (!document || !path?.endsWith('.md')) return undefined;
  const header = /^---\r?\n(.*?)^---/ms.exec(document.getText())?.[1] ?? '';
  return /(^|\/)\.baton\/plans\//.test(path) || /^files:/m.test(header) ? { path, document } : undefined;
}

async function pickPlan(workspace: Workspace): Promise<string | undefined> {
  const paths = await workspace.findAll(['**/.baton/plans/*.md']);
  if (paths.length === 0) {
    throw new BatonError('usage', t('There is no plan yet. Describe a change in the chat, or open a plan file.'));
  }
  const rows = paths.map((path) => ({ label: posix.basename(path, '.md'), description: path }));
  return (await vscode.window.showQuickPick(rows, { title: t('Hand off which plan?') }))?.description;
}

/** The editor does not say which file a Markdown preview shows, and it may be another plan. */
function previewIsInFront(): boolean {
  const input = vscode.window.tabGroups.activeTabGroup.activeTab?.input;
  const hasType = input instanceof vscode.TabInputWebview || input instanceof vscode.TabInputCustom;
  return hasType && input.viewType.includes('markdown.preview');
}

async function pickMeant(
  card: NonNullable<ReturnType<typeof pendingApproval>>,
  inFront: string | undefined,
): Promise<{ path: string | undefined } | undefined> {
  const row = (path: string | undefined, detail: string): vscode.QuickPickItem & { path: string | undefined } => ({
    path,
    label: path === undefined ? card.to : posix.basename(path, '.md'),
    description: path,
    detail,
  });
  const rows = [
    ...(inFront === undefined ? [] : [row(inFront, t('It is open in the editor.'))]),
    row(card.plan?.path, t('It waits for your approval in the chat.')),
  ];
  return vscode.window.showQuickPick(rows, { title: t('Hand off which plan?') });
}

/** The command approves only a plan that is before the user's eyes. Any other gets its approval card first. */
async function handOff(session: Session, argument: unknown): Promise<void> {
  const engine = await session.engine();
  const { workspace } = engine;
  requireTrust();
  const { run } = session;
  const card = run && pendingApproval(run.state);
  const open = planInEditor(workspace);
  let asked = namedPlan(workspace, argument);
  if (asked === undefined && card && ((open && open.path !== card.plan?.path) || previewIsInFront())) {
    const picked = await pickMeant(card, open?.path);
    if (!picked) return;
    asked = picked.path;
  } else asked ??= card ? card.plan?.path : (open?.path ?? (run && pendingPlan(run.state)?.path));
  const inEditor = open !== undefined && open.path === asked;

  if (card && !inEditor && asked === card.plan?.path) {
    // A card that was hidden is shown first.
    if (await vscode.commands.executeCommand<boolean>('baton.focusChat')) await run.answer(card.seq, { choice: 'yes' });
    return;
  }
  const path = asked ?? (await pickPlan(workspace));
  if (path === undefined) return;
  if (inEditor && open.document.isDirty) await open.document.save();
  const chain = run?.state.plan?.path === path ? run.state.main.chain.name : session.chain;
  const next = await engine.implement(path, { chain: planningChain(engine, chain), approved: inEditor });
  session.show(next);
  await next.resume();
  await focusChat();
}

export function registerHandOff(session: Session): vscode.Disposable {
  return registerCommands(session, { handOff });
}
