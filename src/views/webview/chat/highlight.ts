import hljs from 'highlight.js/lib/common';
import { useEffect, useRef, useState } from 'preact/hooks';

/** Code past this length stays plain: colouring it would hold up the page. */
const MAX_COLOURED = 12_000;
const RECOLOUR_MS = 200;

/**
 * Code is drawn plain at once, and coloured in a task of its own. `html`, in which every character of the code is
 * escaped, covers its start; `rest` is what has arrived since.
 */
export function useHighlight(code: string, language: string): { html: string; rest: string } {
  const [coloured, setColoured] = useState({ code: '', html: '' });
  const latest = useRef({ code, language });
  const timer = useRef<number | undefined>(undefined);
  latest.current = { code: code.slice(0, MAX_COLOURED), language };

  useEffect(() => {
    const colour = (): void => {
      timer.current = undefined;
      const now = latest.current;
      if (!hljs.getLanguage(now.language)) return;
      const { value } = hljs.highlight(now.code, { language: now.language, ignoreIllegals: true });
      setColoured({ code: now.code, html: value });
    };
    timer.current ??= window.setTimeout(colour, coloured.code === '' ? 0 : RECOLOUR_MS);
  }, [latest.current.code, language]);
  useEffect(() => () => clearTimeout(timer.current), []);

  if (!code.startsWith(coloured.code)) return { html: '', rest: code };
  return { html: coloured.html, rest: code.slice(coloured.code.length) };
}
