import { t } from '../../../core/l10n';
import type { Usage } from '../../../core/model';
import type { Attachment } from '../../chat/items';

const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 });

export function count(value: number): string {
  return compact.format(value);
}

export function dollars(cost: number | null | undefined): string {
  if (cost === null || cost === undefined) return t('cost unknown');
  if (cost === 0) return t('free');
  return cost < 0.0001 ? '<$0.0001' : `$${cost.toFixed(cost < 0.1 ? 4 : 2)}`;
}

export function tokens({ input, output, cacheRead, cacheWrite, estimated }: Usage): string {
  const total = count(input + output + cacheRead + cacheWrite);
  return estimated ? t('about {0} tokens', total) : t('{0} tokens', total);
}

export function tokenDetail({ input, output, cacheRead, cacheWrite }: Usage): string {
  return t('Input {0}, output {1}, cache read {2}, cache write {3}', input, output, cacheRead, cacheWrite);
}

export function withoutProvider(model: string): string {
  return model.slice(model.indexOf('/') + 1);
}

export function withLines(path: string, lines: string | undefined): string {
  return lines ? `${path}:${lines}` : path;
}

export function attachmentName({ kind, target, lines, label }: Attachment): string {
  if (label) return label;
  if (kind === 'file' || kind === 'folder') return withLines(target.split('/').at(-1) || target, lines);
  return target || kind;
}
