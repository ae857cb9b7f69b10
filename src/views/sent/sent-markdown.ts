import { codeFence } from '../../core/code-fence';
import type { SentRequest } from '../../core/engine';
import { t } from '../../core/l10n';
import type { Message } from '../../core/model';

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

export function sentMarkdown(request: SentRequest): string {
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
