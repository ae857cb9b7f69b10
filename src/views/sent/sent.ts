import * as vscode from 'vscode';
import { BatonError } from '../../core/baton-error';
import type { EventOf } from '../../core/events';
import { t } from '../../core/l10n';
import { fieldsOf, registerCommands, seqOf, shownRun } from '../../editor/commands/command';
import { tokensLabel } from '../../editor/run-labels';
import type { Session } from '../../editor/session';
import { sentMarkdown } from './sent-markdown';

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
    registerCommands(session, { showSent }),
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
      async provideTextDocumentContent({ query }) {
        const [id = '', seq] = query.split(':');
        return sentMarkdown((await session.engine()).open(id).sent(Number(seq)));
      },
    }),
  );
}
