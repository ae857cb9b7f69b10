import { statSync } from 'node:fs';
import { BatonError } from '../../core/baton-error';
import { sha256 } from '../../core/hash';
import type { PlanFile } from '../../core/plan';
import { estimateTokens } from '../../core/tokens';
import type { PendingWrite } from '../../core/workspace';
import { textHash, withLf } from '../../checkout/encoding';
import { changedBlocks } from '../../checkout/line-diff';
import type { Replaced } from '../../tools/tool';
import type { RunContext, TaskContext } from '../context';
import { rulesOf } from '../plan-progress';
import { linesOf, SeenText } from './seen-text';

/** Set aside from the result's token budget for the refusal's own text. */
const WORDS_TOKENS = 150;

const seenTexts = new WeakMap<RunContext, Map<string, SeenText>>();

/** A refused write. The message quotes lines of the file at `path`. */
export class UnseenText extends BatonError {
  constructor(
    readonly path: string,
    message: string,
  ) {
    super('tool', message);
  }
}

/** Refuses a write that would remove text that its agent has not seen, and shows that text within `room` tokens. */
export function refuseUnseen(context: TaskContext, write: PendingWrite, replaced: Replaced, room: number): void {
  const { path } = write.file;
  if (write.before === null || (write.after === null && isApprovedDeletion(context.run, write))) return;
  if (write.after === null && write.beforeText === '') return refuseChangedBinary(context.run, path, write.before);
  // One match is an ordinary edit, which quotes all that it replaces.
  if (replaced !== 'file' && withLf(write.beforeText).split(withLf(replaced.every), 3).length < 3) return;
  const lines = linesOf(write.beforeText);
  const blocks = changedBlocks(lines, linesOf(write.afterText));
  if (blocks.length === 0) return;
  const removed = blocks.flatMap(({ from, to }) => Array.from({ length: to - from }, (_, at) => from + at));
  const seen = seenText(context, path);
  const known = seen.of(lines);
  const isUnseen = (index: number): boolean => {
    const line = lines[index]?.trim() ?? '';
    if (line === '' || known?.[index] !== undefined) return false;
    return replaced === 'file' || !(seen.hasLine(line) || replaced.every.includes(line));
  };
  // Writing from an outdated view would also bring back lines that were removed since, so the whole file is shown.
  const stale = replaced === 'file' && !known;
  // Where lines repeat, a comparison cannot tell which of them a new text of the whole file has dropped.
  const touched = replaced === 'file' && (stale || removed.length > 0) ? [...lines.keys()] : removed;
  const unseen = stale ? touched : touched.filter(isUnseen);
  if (!stale && unseen.length === 0) return;

  let left = room - WORDS_TOKENS;
  const shown = unseen.map((index) => `${index + 1}\t${lines[index]}`);
  const over = shown.findIndex((line) => {
    left -= estimateTokens(line) + 1;
    return left < 0;
  });
  const rest = unseen[over];
  const why = stale
    ? `${path} has changed since you saw it, so it was left as it is. It now reads:`
    : `${path} was left as it is, as the call would replace these lines, which you have not seen:`;
  const next =
    rest === undefined
      ? 'Keep what is not yours to change, and call again.'
      : `Read on with start_line ${rest + 1}, or change single places with edit_file.`;
  const parts = [
    why,
    ...(rest === undefined ? shown : shown.slice(0, over)),
    `[${lines.length} lines in all. ${next}]`,
  ];
  throw new UnseenText(path, parts.join('\n'));
}

/**
 * An agent cannot read a binary file. So under a plan, it may not delete one that someone else changed after approval.
 */
function refuseChangedBinary({ state }: RunContext, path: string, bytes: Uint8Array): void {
  const hash = sha256(bytes);
  if (
    !state.approvedPlan ||
    bytes.length === 0 ||
    state.changes.some((each) => each.path === path && each.after === hash)
  )
    return;
  throw new BatonError(
    'refused',
    `${path} has changed since the plan was approved, so it was not deleted. Tell the user.`,
  );
}

function seenText({ run, task }: TaskContext, path: string): SeenText {
  const all = seenTexts.get(run) ?? new Map<string, SeenText>();
  seenTexts.set(run, all);
  const key = JSON.stringify([task.id, task.step, path]);
  const seen = all.get(key) ?? new SeenText(run, task.id, task.step, path);
  all.set(key, seen);
  return seen.catchUp();
}

/** Whether the user approved deleting the file as it now is. */
function isApprovedDeletion(run: RunContext, { file, beforeText, savesUserText }: PendingWrite): boolean {
  const { approvedPlan, events } = run.state;
  if (!approvedPlan || savesUserText) return false;
  const entries = rulesOf(run).entriesAt(file.path);
  const deletes = (entry: PlanFile): boolean => entry.action === 'delete' && entries.includes(entry);
  const planned = approvedPlan.approval.plan.files.find(deletes);
  if (planned?.sha === textHash(beforeText)) return true;
  // A glob, a binary file and a plan typed by hand have no hash of text to go by.
  const approval = planned
    ? approvedPlan.approval
    : events
        .slice(approvedPlan.approval.seq)
        .find((event) => event.type === 'plan_amended' && event.files.some(deletes));
  return approval !== undefined && Math.floor(statSync(file.absolute).ctimeMs) <= approval.time;
}
