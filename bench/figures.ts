/** A line of the table. Without `met` it has no target, or could not be judged. */
export interface Line {
  what: string;
  figure: string;
  peers?: string;
  target?: string;
  met?: boolean;
}

function quantile(values: readonly number[], share: number): number {
  if (values.length === 0) throw new Error('Nothing was measured.');
  const sorted = values.toSorted((a, b) => a - b);
  const at = (sorted.length - 1) * share;
  const [low = 0, high = low] = sorted.slice(Math.floor(at));
  return low + (high - low) * (at % 1);
}

export const median = (values: readonly number[]): number => quantile(values, 0.5);
export const count = (value: number): string => value.toLocaleString('en');
export const rounded = (value: number): string =>
  value.toLocaleString('en', value < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 });

export const MB = 1e6;
export const megabytes = (bytes: number): string => `${rounded(bytes / MB)} MB`;

/** The median, with the quartiles around it. */
export const spread = (ms: readonly number[]): string =>
  `${rounded(median(ms))} ms (${rounded(quantile(ms, 0.25))}–${rounded(quantile(ms, 0.75))})`;

export const under = (limit: number, unit: string, value: number): Pick<Line, 'target' | 'met'> => ({
  target: `under ${limit} ${unit}`,
  met: value < limit,
});

export function table(lines: readonly Line[]): string {
  const cell = (text = ''): string => text.replace(/\s+/g, ' ').replaceAll('|', '\\|');
  const verdict = (met: boolean | undefined): string => (met === undefined ? '' : met ? 'met' : '**missed**');
  return [
    ['what', 'Baton', 'peers', 'target', 'result'],
    Array<string>(5).fill('---'),
    ...lines.map(({ what, figure, peers, target, met }) => [what, figure, peers, target, verdict(met)]),
  ]
    .map((cells) => `| ${cells.map(cell).join(' | ')} |`)
    .join('\n');
}
