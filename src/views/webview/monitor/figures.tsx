import type { JSX } from 'preact';
import type { Table } from '../../../journal/statistics/report-tables';

export function Headlines({ pairs }: { pairs: [string, string][] }): JSX.Element {
  return (
    <dl class="headlines">
      {pairs.map(([label, value]) => (
        <div key={label}>
          <dt class="muted">{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

/** Shows what stands between backticks as code. Any other markup in a model's words stays text. */
export function WithCode({ text }: { text: string }): JSX.Element {
  return <>{text.split(/`+([^`]+)`+/).map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}</>;
}

interface TableProps {
  /** Picks the columns' alignment in the style sheet. */
  name: string;
  label: string;
  table: Table;
  cell?: (text: string, row: number, column: number) => JSX.Element | string;
}

/** A table that is too wide scrolls sideways, by keyboard too. In a very narrow tab, each row becomes a list. */
export function DataTable({ name, label, table, cell = (text) => text }: TableProps): JSX.Element {
  return (
    <div class="scroller" role="region" aria-label={label} tabIndex={0}>
      <table class={name}>
        <thead>
          <tr>
            {table.header.map((text) => (
              <th key={text} scope="col">
                {text}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {table.rows.map((cells, row) => (
            <tr key={row}>
              {cells.map((text, column) => (
                <td key={column} data-label={table.header[column]}>
                  {cell(text, row, column)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
