import { shortHash } from '../core/hash';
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
  const added = contract.plan.files
    .slice(version.plan.files.length)
    .filter(({ path, to = path }) => audience.admitsName(path) && audience.admitsName(to));
  if (added.length > 0)
    parts.push(
      `Added to its files: ${added.map((file) => `${file.path} (${file.action}${file.to ? ` to ${file.to}` : ''})`).join(', ')}.`,
    );
  const { checks, maxChangedLines } = contract.plan;
  if (checks.length > version.plan.checks.length)
    parts.push(`Added to its checks:\n${bullets(checks.slice(version.plan.checks.length))}`);
  if (maxChangedLines !== version.plan.maxChangedLines) parts.push(`Its max_changed_lines is now ${maxChangedLines}.`);
  const ticked = contract.plan.steps.flatMap((step, index) =>
    contract.ticks.has(index + 1) ? `[x] ${index + 1}. ${step.text}` : [],
  );
  if (ticked.length > 0) parts.push(`Steps done:\n${bullets(ticked)}`);
  return parts.join('\n');
}

export function diffText(audience: Audience, room: number): string {
  const { state, blobs, privacy } = audience.sources;
  const whole = netChanges(state, state.contract?.since)
    // An ignored file that a command destroyed is the user's own, and no part of the work.
    .filter(({ steps }) => !steps.some(({ ignored, destroyed }) => ignored && destroyed))
    .filter(({ path }) => audience.admits(privacy.isPrivate(path)))
    .map(({ path, before, after }) => unifiedDiff(path, blobText(blobs, before), blobText(blobs, after)))
    .join('\n');
  if (!whole || !audience.introduce(`diff:${shortHash(whole)}`)) return '';
  const text = clip(whole, room);
  if (text !== whole) audience.shortened.push('diff');
  return labelled('diff', {}, text);
}
