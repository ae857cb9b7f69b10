import { join } from 'node:path';
import * as vscode from 'vscode';
import { batonHome, workspaceHome } from '../checkout/home';
import type { Engine, Run, RunSummary } from '../core/engine';
import { gradeOf, headline, lastHeadline } from '../core/headline';
import { t } from '../core/l10n';
import type { RunState } from '../core/state';
import { currentVerdict } from '../core/state-facts';
import { isLocked } from '../journal/lock';
import { figure } from '../journal/statistics/report-tables';
import { openRoots } from './paths';

export interface ListedRun extends RunSummary {
  /** Its journal says `running`, but no process holds its lock. */
  interrupted: boolean;
}

const isHeld = (id: string): boolean => isLocked(join(workspaceHome(batonHome(), openRoots()), 'runs', id));

/** Whether another window or the CLI is running it. */
export function isWorkingElsewhere({ state, busy }: Pick<Run, 'state' | 'busy'>): boolean {
  return !busy && state.status === 'running' && isHeld(state.id);
}

export function listRuns(engine: Engine): ListedRun[] {
  return engine.runs().map((run) => ({ ...run, interrupted: run.status === 'running' && !isHeld(run.id) }));
}

export const isActive = ({ status, interrupted }: ListedRun): boolean => status === 'running' && !interrupted;

/** It goes on only when the user answers it or resumes it. */
export const needsUser = ({ status, interrupted, damage }: ListedRun): boolean =>
  (status === 'paused' || interrupted) && !damage;

/** Its changes are in its own checkout, and have passed their verdict. */
export const isReadyToApply = ({ status, verdict, unapplied }: ListedRun): boolean =>
  unapplied === true && status === 'done' && verdict === 'clean';

export function costLabel(cost: number | null): string {
  if (cost === null) return t('cost unknown');
  if (cost === 0) return t('free');
  return cost < 0.005 ? `<$${figure(0.01, 2)}` : `$${figure(cost, 2)}`;
}

export function tokensLabel(tokens: number): string {
  return t('{0} tokens', figure(tokens));
}

function stateOf({ status, verdict, proven, outdated, undone, damage, interrupted }: ListedRun): {
  word: string;
  icon: string;
  colour?: string;
} {
  if (damage) return { word: t('damaged'), icon: 'warning', colour: 'list.warningForeground' };
  if (interrupted) return { word: t('interrupted'), icon: 'debug-disconnect', colour: 'list.warningForeground' };
  if (status === 'running') return { word: t('working'), icon: 'loading~spin', colour: 'progressBar.background' };
  if (status === 'paused') return { word: t('waits for you'), icon: 'bell-dot', colour: 'list.warningForeground' };
  if (status === 'stopped') return { word: t('stopped'), icon: 'stop-circle' };
  if (status === 'failed' || verdict === 'failed') {
    return { word: t('failed'), icon: 'error', colour: 'list.errorForeground' };
  }
  if (undone) return { word: t('undone'), icon: 'history' };
  if (outdated) return { word: t('changed since its verdict'), icon: 'history' };
  if (proven) return { word: t('proven'), icon: 'pass', colour: 'testing.iconPassed' };
  if (verdict === 'clean') return { word: t('clean'), icon: 'circle-large-outline' };
  return { word: verdict === 'unverified' ? t('unverified') : t('done'), icon: 'comment-discussion' };
}

/** The last verdict in one line. It gets the green tick only if it is proven and the files have not changed since. */
export function verdictLabel(state: RunState): { text: string; icon: string; colour?: string } | undefined {
  const verdict = currentVerdict(state);
  if (!verdict) return state.verdict && { text: lastHeadline(state, state.verdict.verdict), icon: 'history' };
  const looks = {
    proven: { icon: 'pass', colour: 'testing.iconPassed' },
    clean: { icon: 'circle-large-outline' },
    unverified: { icon: 'unverified', colour: 'list.warningForeground' },
    failed: { icon: 'error', colour: 'list.errorForeground' },
  };
  return { text: headline(verdict), ...looks[gradeOf(verdict)] };
}

export function runIcon(summary: ListedRun): vscode.ThemeIcon {
  const { icon, colour } = stateOf(summary);
  const shape = isReadyToApply(summary) ? 'git-merge' : icon;
  return new vscode.ThemeIcon(shape, colour === undefined ? undefined : new vscode.ThemeColor(colour));
}

/** Such as `proven · $0.02 · 14:05`. While the run works, its cost and time are left out, as they keep changing. */
export function describeRun(summary: ListedRun): string {
  if (isActive(summary)) return stateOf(summary).word;
  const updated = new Date(summary.updatedAt);
  const today = updated.toDateString() === new Date().toDateString();
  const when = updated.toLocaleString(vscode.env.language, today ? { timeStyle: 'short' } : { dateStyle: 'medium' });
  const waiting = summary.unapplied ? [isReadyToApply(summary) ? t('ready to apply') : t('not applied')] : [];
  return [stateOf(summary).word, ...waiting, costLabel(summary.cost), when].join(' · ');
}
