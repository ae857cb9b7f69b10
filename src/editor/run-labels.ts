import * as vscode from 'vscode';
import { t } from '../core/l10n';
import { figure } from '../journal/statistics/report-tables';
import type { ListedRun } from './run-list';

export function costLabel(cost: number | null): string {
  if (cost === null) return t('cost unknown');
  if (cost === 0) return t('free');
  return cost < 0.005 ? `<$${figure(0.01, 2)}` : `$${figure(cost, 2)}`;
}

export function tokensLabel(tokens: number): string {
  return t('{0} tokens', figure(tokens));
}

function stateOf({ status, verdict, damage, interrupted }: ListedRun): { word: string; icon: string; colour?: string } {
  if (damage) return { word: t('damaged'), icon: 'warning', colour: 'list.warningForeground' };
  if (interrupted) return { word: t('interrupted'), icon: 'debug-disconnect', colour: 'list.warningForeground' };
  if (status === 'running') return { word: t('working'), icon: 'play-circle', colour: 'progressBar.background' };
  if (status === 'paused') return { word: t('waits for you'), icon: 'bell-dot', colour: 'list.warningForeground' };
  if (status === 'stopped') return { word: t('stopped'), icon: 'stop-circle' };
  if (status === 'failed' || verdict === 'failed') {
    return { word: t('failed'), icon: 'error', colour: 'list.errorForeground' };
  }
  if (verdict === 'clean') return { word: t('verified'), icon: 'pass', colour: 'testing.iconPassed' };
  return { word: verdict === 'unverified' ? t('unverified') : t('done'), icon: 'comment-discussion' };
}

export function runIcon(summary: ListedRun): vscode.ThemeIcon {
  const { icon, colour } = stateOf(summary);
  return new vscode.ThemeIcon(icon, colour === undefined ? undefined : new vscode.ThemeColor(colour));
}

/** Such as `verified · $0.02 · 14:05`. */
export function describeRun(summary: ListedRun): string {
  const updated = new Date(summary.updatedAt);
  const today = updated.toDateString() === new Date().toDateString();
  const when = updated.toLocaleString(vscode.env.language, today ? { timeStyle: 'short' } : { dateStyle: 'medium' });
  return [stateOf(summary).word, costLabel(summary.cost), when].join(' · ');
}
