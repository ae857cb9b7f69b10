import { t } from '../core/l10n';
import type { Source, Span } from './source';

export interface FrontMatter {
  /** The YAML between the `---` lines; absent if the file has none. */
  header?: Span;
  /** Where the Markdown starts. */
  body: number;
}

export function splitFrontMatter(source: Source): FrontMatter {
  const { text } = source;
  const opening = /^\s*-{3,}[ \t]*(?:\r?\n|$)/.exec(text);
  if (!opening) return { body: text.startsWith('\uFEFF') ? 1 : 0 };
  const from = opening[0].length;
  const closingLine = /(?<=\n)-{3,}[ \t]*(?:\r?\n|$)/g;
  closingLine.lastIndex = from;
  const closing = closingLine.exec(text);
  if (closing) return { header: { from, to: closing.index }, body: closingLine.lastIndex };
  const dashes = opening[0].indexOf('-');
  source.report({ from: dashes, to: dashes + 3 }, 'error', t('The fields that start here need a closing "---" line.'));
  source.muted = true;
  return { header: { from, to: text.length }, body: text.length };
}

export function bodyText(source: Source, from: number): string {
  return source.text.slice(from).replaceAll('\r\n', '\n').trim();
}
