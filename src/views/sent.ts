import * as vscode from 'vscode';
import { BatonError } from '../core/baton-error';
import { codeFence } from '../core/code-fence';
import type { SentRequest } from '../core/engine';
import type { EventOf } from '../core/events';
import { t } from '../core/l10n';
import type { Message } from '../core/model';
import { fieldsOf, fromRow, registerCommands, seqOf, shownRun } from '../editor/commands/command';
import { tokensLabel } from '../editor/run-status';
import type { Session } from '../editor/session';

function messageParts(message: Message, number: number): string[] {
  const heading = `## ${number}. ${message.role === 'tool' ? `tool (${message.name})` : message.role}`;
  const parts = message.text ? [heading, codeFence(message.text)] : [heading];
  if (message.role === 'user') {
    for (const { mediaType, base64 } of message.images ?? []) {
      parts.push(t('With an image ({0}, {1} bytes).', mediaType, Buffer.byteLength(base64, 'base64')));
    }
  }
  if (message.role === 'assistant') {
    for (const call of message.calls) parts.push(codeFence(`${call.name} ${call.arguments}`));
    if (message.replay) parts.push(t('With the signed reasoning that this model gave for the reply.'));
  }
  return parts;
}

function sentMarkdown(request: SentRequest): string {
  const facts = [t('Agent: {0}', request.agent), t('Model: {0}', request.model), t('Sent to: {0}', request.url)];
  const parts = [
    `# ${t('What was sent')}`,
    facts.map((fact) => `- ${fact}`).join('\n'),
    `## ${t('Instructions')}`,
    codeFence(request.system),
    ...request.messages.flatMap((message, index) => messageParts(message, index + 1)),
    ...(request.tools.length > 0
      ? [`## ${t('Tools')}`, codeFence(JSON.stringify(request.tools, null, 2), 'json')]
      : []),
  ];
  return `${parts.join('\n\n')}\n`;
}

const SCHEME = 'baton-sent';

type Call = EventOf<'request' | 'side_call'>;

async function pickCall(calls: readonly Call[]): Promise<Call | undefined> {
  if (calls.length === 1) return calls[0];
  const rows = calls.toReversed().map((call) => ({
    call,
    label: call.agent,
    description: [
      call.model,
      ...(call.type === 'request' ? [tokensLabel(call.tokens)] : []),
      new Date(call.time).toLocaleTimeString(vscode.env.language),
    ].join(' · '),
  }));
  const options = { title: t('Show which model call? The newest is first.'), matchOnDescription: true };
  return (await vscode.window.showQuickPick(rows, options))?.call;
}

/** Given a handoff, it shows the receiver's first call. */
async function showSent(session: Session, argument: unknown): Promise<void> {
  const { state } = await shownRun(session, argument);
  const from = seqOf(argument);
  const { agent } = fieldsOf(argument);
  const calls = state.events
    .filter((event) => event.type === 'request' || event.type === 'side_call')
    .filter((call) => call.seq >= (from ?? 0) && (agent === undefined || call.agent === agent));
  if (calls.length === 0) throw new BatonError('usage', t('Nothing has been sent to a model here yet.'));
  const call = from === undefined ? await pickCall(calls) : calls[0];
  if (!call) return;
  const name = t('Sent by {0}, event {1}', call.agent.replaceAll('/', '-'), call.seq);
  await vscode.window.showTextDocument(
    vscode.Uri.from({ scheme: SCHEME, path: `/${name}.md`, query: `${state.id}:${call.seq}` }),
  );
}

export function registerSent(session: Session): vscode.Disposable {
  return vscode.Disposable.from(
    registerCommands(session, { showSent, showSentOfRow: fromRow(/^(handoff|agent)$/, showSent) }),
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
      async provideTextDocumentContent({ query }) {
        const [id = '', seq] = query.split(':');
        return sentMarkdown((await session.engine()).open(id).sent(Number(seq)));
      },
    }),
  );
}
