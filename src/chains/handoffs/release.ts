import { readFileSync } from 'node:fs';
import { aligned } from '../../core/aligned';
import type { HandoffIntent } from '../../core/events';
import { sha256, shortHash } from '../../core/hash';
import { t } from '../../core/l10n';
import type { ModelInfo } from '../../core/model';
import { type Answer, isFilePart, type ReleasePart } from '../../core/question';
import { netChanges } from '../../journal/changes';
import { tableText } from '../../tools/query-data';
import { decodeText } from '../../checkout/encoding';
import { agreed, ask } from '../questions';
import { record, stepOf, type TaskContext } from '../context';
import type { PlanVersion } from '../../core/plan';
import type { PhaseOf } from '../../core/state';
import { pendingPlan } from '../../core/state-facts';

const TABLE = /\.(?:csv|tsv)$/i;
const PREVIEW_ROWS = 10;

/**
 * Shows the user text that is derived from private files, exactly as it would be sent. Returns the text of each
 * released part, with their edits, or undefined if they declined. A yes covers only these exact texts. Edits are kept
 * if the user is asked again.
 */
export async function releaseTexts(
  context: TaskContext,
  key: string,
  destination: string,
  raw: readonly ReleasePart[],
): Promise<Map<string, string> | undefined> {
  if (raw.length === 0) return new Map();
  const gate = await context.run.boundary.gate();
  const answers = (): Answer[] =>
    [...context.run.state.answers].flatMap(([asked, answer]) => (asked.startsWith(`release:${key}:`) ? answer : []));
  const edited = (part: ReleasePart): string =>
    (part.editable ? answers().findLast(({ edits }) => edits?.[part.id] !== undefined)?.edits?.[part.id] : undefined) ??
    part.text;
  const parts = await Promise.all(
    raw.map(async (part) => (part.editable ? { ...part, text: await gate.text(edited(part)) } : part)),
  );
  const answer = await ask(context, `release:${key}:${shortHash(JSON.stringify([destination, raw]))}`, {
    kind: 'release',
    destination,
    handoff: true,
    parts,
    changed: answers().some(agreed) || undefined,
  });
  if (!agreed(answer)) return undefined;
  const kept = (part: ReleasePart): boolean => isFilePart(part) && answer.keep?.includes(part.id) === true;
  return new Map(parts.filter((part) => !kept(part)).map((part) => [part.id, edited(part)]));
}

/** A handoff that is cleared to be sent. `released` means that it held private text, which the user has released. */
export interface Outgoing {
  intent: HandoffIntent;
  released: boolean;
}

/** Asks the user to release a handoff that would carry private text to a cloud model. Undefined if they declined. */
export async function releaseIfPrivate(
  context: TaskContext,
  { intent, seq }: PhaseOf<'handing'>,
  model: ModelInfo,
  planToApprove: PlanVersion | undefined,
): Promise<Outgoing | undefined> {
  const { run, task } = context;
  const current = pendingPlan(run.state) ?? run.state.approvedPlan?.approval;
  const privatePlan = task.parent === undefined && current?.private ? (planToApprove ?? current) : undefined;
  const holdsPrivate = intent.private || privatePlan !== undefined || task.privateVariables.size > 0;
  if (model.local || !holdsPrivate) return { intent, released: false };
  const edited = await releaseHandoff(context, seq, intent, model, privatePlan);
  if (edited && privatePlan && !planToApprove) record(context, { type: 'plan_released' });
  return edited && { intent: edited, released: true };
}

/** The handoff as the user edited it. Undefined if they declined. */
async function releaseHandoff(
  context: TaskContext,
  proposal: number,
  intent: HandoffIntent,
  model: ModelInfo,
  plan: { path: string; text: string } | undefined,
): Promise<HandoffIntent | undefined> {
  const { run, task } = context;
  const { state, privacy } = run;
  const inherited = [...task.privateVariables].map((name) => [name, task.variables[name] ?? ''] as const);
  const variables = { ...Object.fromEntries(inherited), ...(intent.private ? intent.variables : {}) };
  // A verified step hands on its diff, which is made of the files that it changed.
  const edited = stepOf(task).verify ? netChanges(state).map(({ path }) => path) : [];
  const artifacts = [...new Set([...state.artifacts.keys(), ...edited])].filter(
    (path) => privacy.why(path) === 'born' && run.checkout.locate(path).kind === 'file',
  );
  const texts = intent.private
    ? { brief: intent.brief, decisions: intent.decisions.join('\n') }
    : { brief: '', decisions: '' };
  // The list of files could carry private text too, so it is shown. Private files are never passed on.
  const files = intent.files.filter((path) => artifacts.includes(path) || !privacy.isPrivate(path));
  const parts: ReleasePart[] = [
    { id: 'brief', label: t('Brief'), text: texts.brief, editable: true },
    { id: 'decisions', label: t('Decisions'), text: texts.decisions, editable: true },
    { id: 'files', label: t('Files that it points to'), text: intent.private ? files.join('\n') : '', editable: true },
    ...Object.entries(variables).map(([name, text]) => ({
      id: `variable:${name}`,
      label: t('Variable {0}', name),
      text,
      editable: true,
    })),
    ...(plan ? [{ id: 'plan', label: plan.path, text: plan.text, editable: false }] : []),
    ...(await Promise.all(artifacts.map((path) => artifactPart(context, path)))),
  ].filter((part) => part.text !== '' || part.id.includes(':'));
  const released = await releaseTexts(context, String(proposal), model.id, parts);
  if (!released) return undefined;
  const chosen = parts.filter((part) => isFilePart(part) && released.has(part.id)).map(({ label }) => label);
  for (const path of [...chosen, ...(plan ? [plan.path] : [])]) run.boundary.release(path);
  const linesOf = (id: string): string[] | undefined =>
    released
      .get(id)
      ?.split(/\r?\n/)
      .filter((line) => line.trim());
  return {
    ...intent,
    brief: released.get('brief') ?? intent.brief,
    decisions: linesOf('decisions') ?? intent.decisions,
    files: linesOf('files') ?? files,
    variables: {
      ...intent.variables,
      ...Object.fromEntries(Object.keys(variables).map((name) => [name, released.get(`variable:${name}`) ?? ''])),
    },
    private: undefined,
  };
}

/** The hash in the id makes a changed file a new question. A table is shown by its columns, count and first rows. */
async function artifactPart({ run }: TaskContext, path: string): Promise<ReleasePart> {
  const { absolute } = run.checkout.locate(path);
  const bytes = readFileSync(absolute);
  let text = decodeText(bytes)?.text ?? t('A binary file of {0} bytes', bytes.length);
  if (TABLE.test(path)) {
    const { queryData } = await import('../../tools/data/query');
    text = await queryData({ absolute, sql: 'SELECT * FROM data', signal: run.signal }).then(
      ({ table }) => inColumns(tableText({ ...table, rows: table.rows.slice(0, PREVIEW_ROWS) })),
      () => text,
    );
  }
  return { id: `artifact:${path}:${sha256(bytes)}`, label: path, text, editable: false };
}

/** Tab stops would put a value under the name of another column. */
function inColumns(tabbed: string): string {
  const lines = tabbed.split('\n');
  const count = lines.pop();
  return `${aligned(lines.map((line) => line.split('\t')))}\n${count}`;
}
