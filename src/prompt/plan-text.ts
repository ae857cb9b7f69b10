import { shortHash } from '../core/hash';
import type { Verdict } from '../core/verdict';
import { blobText, netChanges } from '../journal/changes';
import { unifiedDiff } from '../checkout/line-diff';
import type { Audience } from '../privacy/audience';
import { bullets, clip, labelled } from './material';

/** The plan, word for word from state, unless the reader has had this version. */
export function planText(audience: Audience): string {
  const { plan, contract } = audience.sources.state;
  const binds = contract !== undefined && (plan === undefined || contract.approval.seq > plan.seq);
  const version = binds ? contract.approval : plan;
  if (!version) return '';
  if (!audience.admits(version.private)) return 'There is a plan, but it is private.';
  if (!audience.introduce(`plan:${binds}:${shortHash(version.text)}`)) return '';
  const parts = [labelled('plan', { path: version.path, state: binds ? 'approved' : 'not approved' }, version.text)];
  if (!binds) return parts.join('');
  const added = contract.plan.files.slice(version.plan.files.length).filter((file) => audience.admitsName(file.path));
  if (added.length > 0)
    parts.push(`Added to its files: ${added.map((file) => `${file.path} (${file.action})`).join(', ')}.`);
  const ticked = contract.plan.steps.flatMap((step, index) =>
    contract.ticks.has(index + 1) ? `[x] ${index + 1}. ${step.text}` : [],
  );
  if (ticked.length > 0) parts.push(`Steps done:\n${bullets(ticked)}`);
  return parts.join('\n');
}

/** The engine's findings, for the agent that must repair or review the work. */
export function verdictText(audience: Audience, verdict: Verdict, outputTokens: number): string {
  if (!audience.admits(audience.sources.state.contract?.approval.private))
    return labelled('verdict', { state: verdict.state }, 'Its plan is private.');
  // What private work wrote can come back in a check's output, in pieces too short for the guard.
  const privateWork = [...audience.sources.state.tasks.values()].some((task) => task.tainted.size > 0);
  const named = <Item extends { path: string }>(items: Item[]): Item[] =>
    items.filter(({ path }) => audience.admitsName(path));
  const lines = [
    ...verdict.checks.map(({ command, exitCode, output, failedBefore, refused, private: isPrivate }) => {
      if (refused) return `Check \`${command}\` was not allowed to run.`;
      const head = `Check \`${command}\`: ${exitCode === null ? 'did not finish' : `exit ${exitCode}`}`;
      if (exitCode === 0) return `${head}.`;
      const detail = audience.admits(privateWork || isPrivate)
        ? clip(output, outputTokens / verdict.checks.length)
        : 'Its output is private.';
      return `${head}${failedBefore ? ' (it failed before the first edit too)' : ''}.\n${detail}`;
    }),
    ...verdict.newErrors
      .filter(({ path }) => audience.admits(audience.sources.privacy.isPrivate(path)))
      .slice(0, 20)
      .map(({ path, line, message }) => `New error at ${path}:${line}: ${message}`),
    ...named(verdict.outside)
      .slice(0, 20)
      .map(({ path }) => `${path} changed outside the plan; the user will keep or revert it.`),
    ...verdict.rules.filter((rule) => !rule.held).map(({ rule }) => `Rule broken: ${rule}`),
    ...(verdict.untouched.length > 0 ? [`Planned but not changed: ${verdict.untouched.join(', ')}`] : []),
  ];
  return labelled('verdict', { state: verdict.state }, lines.join('\n'));
}

export function diffText(audience: Audience, room: number): string {
  const { state, blobs, privacy } = audience.sources;
  const whole = netChanges(state)
    .filter(({ path }) => audience.admits(privacy.isPrivate(path)))
    .map(({ path, before, after }) => unifiedDiff(path, blobText(blobs, before), blobText(blobs, after)))
    .join('\n');
  if (!whole || !audience.introduce(`diff:${shortHash(whole)}`)) return '';
  const text = clip(whole, room);
  if (text !== whole) audience.shortened.push('diff');
  return labelled('diff', {}, text);
}
