import * as vscode from 'vscode';
import { BatonError } from '../../core/baton-error';
import type { Run, UserMessage } from '../../core/engine';
import { t } from '../../core/l10n';
import { isVerifyOnly } from '../../core/state-facts';
import { resolveChain } from '../../definitions/chains';
import type { Session } from '../../editor/session';
import { mentionScope } from './mention-scope';
import { slashCommands, splitSlash } from './slash-commands';
import { readMentions } from './typed-mentions';

async function messageFrom(session: Session, text: string): Promise<UserMessage> {
  const slash = splitSlash(text);
  const quick = slash?.name === 'quick';
  if (quick && slash.rest === '') throw new BatonError('usage', t('Describe the fix after /quick.'));
  const scope = mentionScope(await session.engine(), session.run);
  return { ...readMentions(quick ? slash.rest : text.trim(), scope), quick: quick || undefined };
}

/** A user's first message leads into the model set-up, and is sent once that is done. */
async function sendAfterSetup(session: Session, message: UserMessage): Promise<void> {
  try {
    await session.send(message);
  } catch (error) {
    if (!(error instanceof BatonError && error.code === 'no_model')) throw error;
    if (Object.keys((await session.engine()).settings().models).length > 0) throw error;
    await vscode.commands.executeCommand('baton.setUpModels');
    await session.send(message);
  }
}

/** A new change gets a run of its own, on the same chain. A message to one agent by name stays in this run. */
async function send(session: Session, message: UserMessage, newChange: boolean): Promise<void> {
  const { run } = session;
  const hasAgents = !isVerifyOnly(run?.state.approvedPlan);
  if (!run || (hasAgents && (!newChange || message.to !== undefined))) return sendAfterSetup(session, message);
  const { name } = run.state.main.chain;
  if ((await session.engine()).catalog().chains.has(name)) session.chain = name;
  session.show(undefined);
  await session.send(message).catch((error: unknown) => {
    session.show(session.run ?? run);
    throw error;
  });
}

async function startChain(session: Session, name: string): Promise<void> {
  session.chain = resolveChain((await session.engine()).catalog(), name).name;
  session.show(undefined);
}

/** Acts on what was typed in the composer: a slash command, or a message. */
export async function submit(session: Session, text: string, newChange = false): Promise<void> {
  const slash = splitSlash(text);
  const known = slashCommands().find(({ name }) => name === slash?.name);
  if (slash && !known && slash.rest === '') {
    throw new BatonError('usage', t('There is no command /{0}. Type /help to list them.', slash.name));
  }
  if (!slash || !known?.command) return send(session, await messageFrom(session, text), newChange);
  if (slash.rest === '') {
    await vscode.commands.executeCommand(known.command);
  } else if (slash.name === 'chain') {
    await startChain(session, slash.rest);
  } else if (slash.name === 'model') {
    const agent = mentionScope(await session.engine(), session.run).agent(slash.rest);
    if (!agent) throw new BatonError('usage', t('There is no agent “{0}”. Type /model alone to choose.', slash.rest));
    await vscode.commands.executeCommand(known.command, agent);
  } else if (slash.name === 'new') {
    session.show(undefined);
    await submit(session, slash.rest);
  } else {
    throw new BatonError('usage', t('/{0} takes no text. Send it alone.', slash.name));
  }
}

/** The edited message keeps what was attached to the original. */
export async function resubmit(session: Session, run: Run, seq: number, text: string): Promise<void> {
  const original = run.state.events[seq - 1];
  if (original?.type !== 'user_message') throw new BatonError('usage', t('That message is no longer in this run.'));
  const message = await messageFrom(session, text);
  const added = (message.references ?? []).filter(
    (reference) =>
      !original.references.some(({ target, lines }) => target === reference.target && lines === reference.lines),
  );
  await run.resend(seq, { ...message, references: [...original.references, ...added] });
}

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
