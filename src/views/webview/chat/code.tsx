import hljs from 'highlight.js/lib/common';
import type { JSX } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { TableResult } from '../../../core/events';
import { t } from '../../../core/l10n';
import { CopyButton } from './controls';

/** Code past this length stays plain: colouring it would hold up the page. */
const MAX_COLOURED = 12_000;
const RECOLOUR_MS = 200;

/**
 * Code is drawn plain at once, and coloured in a task of its own. `html`, in which every character of the code is
 * escaped, covers its start; `rest` is what has arrived since.
 */
function useHighlight(code: string, language: string): { html: string; rest: string } {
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

export function CodeBlock({ code, language }: { code: string; language: string }): JSX.Element {
  const { html, rest } = useHighlight(code, language);
  return (
    <div class="code">
      <pre tabIndex={0} style={{ containIntrinsicHeight: `auto ${code.split('\n').length}lh` }}>
        <code dangerouslySetInnerHTML={{ __html: html }} />
        <code>{rest}</code>
      </pre>
      <CopyButton text={code} label={t('Copy code')} />
    </div>
  );
}

// oxlint-disable-next-line no-control-regex
const TERMINAL_COLOURS = /\u001b\[[\d;?]*[A-Za-z]/g;

/** Plain text in a box. With `follow` it keeps its last line in view. */
export function Output({ text, follow }: { text: string; follow?: boolean }): JSX.Element {
  const box = useRef<HTMLPreElement>(null);
  useLayoutEffect(() => {
    if (follow) box.current?.scrollTo({ top: box.current.scrollHeight });
  }, [text, follow]);
  return (
    <pre class="output" tabIndex={0} ref={box}>
      {text.replace(TERMINAL_COLOURS, '').trimEnd()}
    </pre>
  );
}

/** For text that a person consents to: characters that hide or reorder text are written as escapes. */
export function escapeInvisible(text: string): string {
  return text.replace(/(?![\n\t])[\p{Cc}\p{Cf}]/gu, (hidden) => `\\u{${hidden.codePointAt(0)?.toString(16)}}`);
}

const LINE_KINDS: Record<string, string | undefined> = { '+': 'added', '-': 'removed', '@': 'muted' };
const DIFF_HEADER = /^(?:Index: .*\n)?(?:=+\n)?--- .*\n\+\+\+ .*\n(?=@@)/;

export function Diff({ text }: { text: string }): JSX.Element {
  const lines = text.replace(DIFF_HEADER, '').trimEnd().split('\n');
  return (
    <pre class="output diff" tabIndex={0}>
      {lines.map((line, index) => (
        <span key={index} class={LINE_KINDS[line.charAt(0)]}>{`${line}\n`}</span>
      ))}
    </pre>
  );
}

export function Table({ table }: { table: TableResult }): JSX.Element {
  const { columns, rows, total } = table;
  const numeric = columns.map((_, column) => rows.every((row) => /^-?[\d.,]*$/.test(row[column] ?? '')));
  const align = (column: number): string | undefined => (numeric[column] ? 'right' : undefined);
  return (
    <div>
      <div class="table" tabIndex={0}>
        <table>
          <thead>
            <tr>
              {columns.map((name, column) => (
                <th key={column} scope="col" class={align(column)}>
                  {name || column + 1}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.map((row, index) => (
              <tr key={index}>
                {row.map((cell, column) => (
                  <td key={column} class={align(column) ?? (/^\S{1,24}$/.test(cell) ? 'unbroken' : undefined)}>
                    {cell}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {total > rows.length && <p class="meta">{t('The first {0} of {1} rows', rows.length, total)}</p>}
    </div>
  );
}
