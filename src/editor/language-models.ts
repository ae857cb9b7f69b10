import * as vscode from 'vscode';
import { BatonError, messageOf } from '../core/baton-error';
import { argumentsOf } from '../core/call-subject';
import { t } from '../core/l10n';
import type { CallOptions, Message, ModelReply, ModelRequest, Provider, ToolCall } from '../core/model';
import { estimateTokens } from '../core/tokens';

const PROVIDER = 'vscode';
const MAX_OUTPUT = 8192;
/** Copilot lists these for its own agent sessions. A request from another extension gets an empty reply. */
const SESSION_ONLY_VENDORS = ['copilotcli', 'claude-code'];

async function usableModels(): Promise<vscode.LanguageModelChat[]> {
  return (await vscode.lm.selectChatModels()).filter(({ vendor }) => !SESSION_ONLY_VENDORS.includes(vendor));
}

const nameOf = (model: vscode.LanguageModelChat): string => `${model.vendor}/${model.id}`;

async function findModel(name: string): Promise<vscode.LanguageModelChat> {
  const models = await usableModels();
  const model =
    models.find((each) => nameOf(each) === name) ??
    models.find((each) => each.id === name) ??
    models.find((each) => each.family === name);
  if (model) return model;
  throw new BatonError(
    'unknown_model',
    t('The editor offers no model "{0}". Sign in to the extension that provides it, or pick another model.', name),
    PROVIDER,
  );
}

/** The editor takes arguments as an object. A malformed call has its error in the result that follows it. */
const inputOf = (call: ToolCall): object => argumentsOf(call) ?? {};

function toEditorMessage(message: Message): vscode.LanguageModelChatMessage {
  switch (message.role) {
    case 'user':
      return vscode.LanguageModelChatMessage.User(message.text);
    case 'assistant':
      return vscode.LanguageModelChatMessage.Assistant([
        ...(message.text.trim() || message.calls.length === 0
          ? [new vscode.LanguageModelTextPart(message.text.trim() ? message.text : '(no reply)')]
          : []),
        ...message.calls.map((call) => new vscode.LanguageModelToolCallPart(call.id, call.name, inputOf(call))),
      ]);
    case 'tool':
      return vscode.LanguageModelChatMessage.User([
        new vscode.LanguageModelToolResultPart(message.callId, [new vscode.LanguageModelTextPart(message.text)]),
      ]);
  }
}

function toEditorMessages({ system, messages }: ModelRequest): vscode.LanguageModelChatMessage[] {
  // The API has no system role, so the instructions lead as a user message.
  const converted = system ? [vscode.LanguageModelChatMessage.User(system)] : [];
  messages.forEach((message, index) => {
    const next = toEditorMessage(message);
    // Some vendors want all the results of one reply in one message.
    if (message.role === 'tool' && messages[index - 1]?.role === 'tool')
      converted.at(-1)?.content.push(...next.content);
    else converted.push(next);
  });
  return converted;
}

function callsText(calls: readonly ToolCall[]): string {
  return calls.map((call) => call.name + call.arguments).join('');
}

function inputTokens({ system, tools, messages }: ModelRequest): number {
  return messages.reduce(
    (sum, message) =>
      sum + estimateTokens(message.text + (message.role === 'assistant' ? callsText(message.calls) : '')),
    estimateTokens(system + JSON.stringify(tools)),
  );
}

function explain(error: unknown, model: string): BatonError {
  const detail = messageOf(error);
  const fail = (code: BatonError['code'], message: string): BatonError => new BatonError(code, message, PROVIDER);
  switch (error instanceof vscode.LanguageModelError ? error.code : undefined) {
    case 'NoPermissions':
      return fail(
        'provider',
        t('The editor has not let Baton use {0}. Try again and allow it, or pick another model.', model),
      );
    case 'Blocked':
      return fail(
        'quota',
        t('The editor blocked the request to {0} ({1}). Wait for its quota, or pick another model.', model, detail),
      );
    case 'NotFound':
      return fail('unknown_model', t('The editor no longer offers {0}. Pick another model.', model));
    default:
      return fail(
        /token limit|context (length|window)|too long/i.test(detail) ? 'overflow' : 'provider',
        t('The editor’s model {0} failed ({1}). Try again, or pick another model.', model, detail),
      );
  }
}

async function stream(
  model: vscode.LanguageModelChat,
  request: ModelRequest,
  token: vscode.CancellationToken,
  onDelta: CallOptions['onDelta'],
): Promise<ModelReply> {
  const response = await model.sendRequest(
    toEditorMessages(request),
    {
      justification: t('Baton’s agents use this model for the work that you give them.'),
      tools: request.tools.map(({ name, description, parameters }) => ({ name, description, inputSchema: parameters })),
    },
    token,
  );
  let text = '';
  const calls: ToolCall[] = [];
  for await (const part of response.stream) {
    if (token.isCancellationRequested) break;
    if (part instanceof vscode.LanguageModelTextPart) {
      text += part.value;
      onDelta?.('text', part.value);
    } else if (part instanceof vscode.LanguageModelToolCallPart) {
      calls.push({ id: part.callId, name: part.name, arguments: JSON.stringify(part.input) });
    }
  }
  const output = estimateTokens(text + callsText(calls));
  const usage = { input: inputTokens(request), output, cacheRead: 0, cacheWrite: 0, estimated: true };
  return { text, calls, stop: 'end', usage };
}

async function complete(request: ModelRequest, { signal, onDelta }: CallOptions): Promise<ModelReply> {
  const model = await findModel(request.model);
  signal.throwIfAborted();
  const cancellation = new vscode.CancellationTokenSource();
  const cancel = (): void => cancellation.cancel();
  signal.addEventListener('abort', cancel);
  try {
    return await stream(model, request, cancellation.token, onDelta);
  } catch (error) {
    signal.throwIfAborted();
    throw explain(error, request.model);
  } finally {
    signal.removeEventListener('abort', cancel);
    cancellation.dispose();
  }
}

/** The models that other extensions give the editor. Undefined in a fork without that API. */
export function createEditorModels(): Provider | undefined {
  if (typeof (vscode.lm as Partial<typeof vscode.lm> | undefined)?.selectChatModels !== 'function') return undefined;
  return {
    async list() {
      try {
        return (await usableModels()).map(nameOf);
      } catch {
        // Some forks declare the API and then refuse every call.
        return [];
      }
    },
    async describe(name) {
      const { vendor, maxInputTokens } = await findModel(name);
      // The editor does not say where a vendor runs its models, so none counts as local.
      return {
        local: false,
        url: `vscode://${vendor}`,
        window: maxInputTokens,
        maxOutput: Math.min(MAX_OUTPUT, Math.floor(maxInputTokens / 4)),
        vision: false,
      };
    },
    complete,
  };
}
