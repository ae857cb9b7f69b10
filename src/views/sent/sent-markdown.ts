import type { SentRequest } from '../../core/engine';
import { t } from '../../core/l10n';
import type { Message } from '../../core/model';

/** Fenced with more backticks than it holds, so that no sent text is taken for Markdown. */
function verbatim(text: string, language = 'text'): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = '`'.repeat(longest + 1);
  return `${fence}${language}\n${text}\n${fence}`;
}

function messageParts(message: Message, number: number): string[] {
  const heading = `## ${number}. ${message.role === 'tool' ? `tool (${message.name})` : message.role}`;
  const parts = message.text ? [heading, verbatim(message.text)] : [heading];
  if (message.role === 'user') {
    for (const { mediaType, base64 } of message.images ?? []) {
      parts.push(t('With an image ({0}, {1} bytes).', mediaType, Buffer.byteLength(base64, 'base64')));
    }
  }
  if (message.role === 'assistant') {
    for (const call of message.calls) parts.push(verbatim(`${call.name} ${call.arguments}`));
    if (message.replay) parts.push(t('With the signed reasoning that this model gave for the reply.'));
  }
  return parts;
}

export function sentMarkdown(request: SentRequest): string {
  const facts = [t('Agent: {0}', request.agent), t('Model: {0}', request.model), t('Sent to: {0}', request.url)];
  const parts = [
    `# ${t('What was sent')}`,
    facts.map((fact) => `- ${fact}`).join('\n'),
    `## ${t('Instructions')}`,
    verbatim(request.system),
    ...request.messages.flatMap((message, index) => messageParts(message, index + 1)),
    ...(request.tools.length > 0 ? [`## ${t('Tools')}`, verbatim(JSON.stringify(request.tools, null, 2), 'json')] : []),
  ];
  return `${parts.join('\n\n')}\n`;
}
