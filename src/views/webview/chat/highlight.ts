import hljs from 'highlight.js/lib/common';

/** Longer code stays plain: colouring it would hold up the page. */
const MAX_COLOURED = 12_000;
const MAX_COLOURED_WHILE_STREAMING = 1500;

/** HTML in which every character of the code is escaped; undefined if it is to stay plain. */
export function highlight(code: string, language: string, streaming: boolean): string | undefined {
  const limit = streaming ? MAX_COLOURED_WHILE_STREAMING : MAX_COLOURED;
  if (code.length > limit || !hljs.getLanguage(language)) return undefined;
  return hljs.highlight(code, { language, ignoreIllegals: true }).value;
}
