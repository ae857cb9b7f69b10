import type { CallToolResult, ContentBlock, ReadResourceResult } from '@modelcontextprotocol/sdk/types.js';

const MAX_CHARS = 100_000;

function bounded(text: string): string {
  return text.length > MAX_CHARS
    ? `${text.slice(0, MAX_CHARS)}\n[${text.length - MAX_CHARS} more characters were left out.]`
    : text;
}

function contentsText(contents: ReadResourceResult['contents'][number]): string {
  if ('text' in contents) return contents.text;
  if (/^text\/|[/+](?:json|xml)$/.test(contents.mimeType ?? '')) return Buffer.from(contents.blob, 'base64').toString();
  return `[${contents.uri} is ${contents.mimeType ?? 'binary'}, and is not shown.]`;
}

function blockText(block: ContentBlock): string {
  switch (block.type) {
    case 'text':
      return block.text;
    case 'resource':
      return contentsText(block.resource);
    case 'resource_link':
      return `[Resource ${block.name}: ${block.uri}]`;
    case 'image':
    case 'audio':
      return `[An ${block.mimeType} ${block.type} is not shown.]`;
  }
}

export function toolText({ content, structuredContent }: CallToolResult): string {
  if (content.length > 0) return bounded(content.map(blockText).join('\n'));
  return structuredContent ? bounded(JSON.stringify(structuredContent)) : '(no output)';
}

export function resourceText({ contents }: ReadResourceResult): string {
  return bounded(contents.map(contentsText).join('\n'));
}
