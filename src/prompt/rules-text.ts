// How the user's rules and skills reach a model: general ones in its instructions, the rest with the files they are for.
import { posix } from 'node:path';
import { isGlob } from '../checkout/globs';
import { tryLocate } from '../checkout/locate';
import { argumentsOf } from '../core/call-subject';
import { shortHash } from '../core/hash';
import type { Plan } from '../core/plan';
import type { HistoryEntry, TaskState } from '../core/state';
import { pendingPlan } from '../core/state-facts';
import { estimateTokens } from '../core/tokens';
import type { ProjectRules, Rule } from '../definitions/project-rules';
import type { Skill } from '../definitions/skills';
import type { PrivacyFilter } from '../privacy/filter';
import { clip, labelled, shownName } from './material';
import { pointsAtPath } from './references';
import { fileKey } from './shown-lines';

const MAX_LISTED = 30;
const filesOfPlans = new WeakMap<Plan, Promise<string[]>>();

/** The rules that apply everywhere, and a list of the others, for the system prompt. `room` is in tokens. */
export function generalRules(filter: PrivacyFilter, rules: ProjectRules, room: number): string[] {
  const { privacy } = filter.sources;
  const all = rules.atTop();
  const general = all.filter(({ scope, path }) => scope === undefined && filter.include(privacy.isPrivate(path)));
  const others = all
    .filter(({ scope, path }) => scope !== undefined && !privacy.isPrivate(path))
    .slice(0, MAX_LISTED)
    .map(({ path, scope }) => `- ${shownName(path)}: ${scope}`);
  const index = `These rules arrive when you work on a file that they are for:\n${others.join('\n')}`;
  return [...fitted(filter, general, room), ...(others.length > 0 ? [index] : [])];
}

/** The skills, for the system prompt. Descriptions are shortened equally, so that every skill is named. */
export function skillList(filter: PrivacyFilter, skills: readonly Skill[], room: number): string[] {
  const listed = skills.filter(({ path }) =>
    filter.include(path !== undefined && filter.sources.privacy.isPrivate(path)),
  );
  if (listed.length === 0) return [];
  const characters = Math.floor((room * 3) / listed.length);
  const lines = listed.map(({ name, description }) =>
    `- ${name}: ${description.slice(0, characters)}`.replace(/\p{Cs}/u, ''),
  );
  return [
    'Before a task that one of these skills fits, load it with use_skill.',
    labelled('skills', {}, lines.join('\n')),
  ];
}

/** The rules that this thread has not had, for the plan's files and for those that its history names from `from` on. */
export async function rulesForFiles(
  filter: PrivacyFilter,
  rules: ProjectRules,
  task: TaskState,
  { from, room }: { from: number; room: number },
): Promise<string> {
  const { state, privacy } = filter.sources;
  const pending = pendingPlan(state);
  const version = pending ?? state.approvedPlan?.approval;
  const plan = version && (!version.private || filter.local) ? (pending ?? state.approvedPlan)?.plan : undefined;
  // A long run names the same files again and again, and each look at the disk costs.
  const named = new Set(
    task.history.slice(from).flatMap((each) => (each.step === task.step ? namesIn(filter, each) : [])),
  );
  const paths = new Set([...(plan ? await filesOf(filter, plan) : []), ...located(filter, [...named])]);
  const fresh = [...paths]
    .flatMap((path) => rules.for(path))
    .filter(({ path }) => filter.local || !privacy.isPrivate(path))
    .filter(({ path, text }) => filter.markShown(fileKey(path, 'rules', shortHash(text))))
    .filter(({ path }) => filter.include(privacy.isPrivate(path)));
  if (fresh.length === 0) return '';
  const heading = "The project's rules for files that you work on. Where rules differ, those nearest to a file hold.";
  return [heading, ...fitted(filter, fresh, room)].join('\n');
}

function filesOf({ sources: { checkout } }: PrivacyFilter, plan: Plan): Promise<string[]> {
  const entries = plan.files.flatMap(({ path, to }) => (to === undefined ? path : [path, to]));
  const expand = async (): Promise<string[]> => {
    const matches = await Promise.all(entries.filter(isGlob).map((glob) => checkout.list({ glob }).catch(() => [])));
    return [...entries, ...matches.flat(), ...(plan.tests?.match(/(?<=^\+\+\+ b\/)[^\t\r\n]+/gm) ?? [])];
  };
  const files = filesOfPlans.get(plan) ?? expand();
  filesOfPlans.set(plan, files);
  return files;
}

/** The files that an entry attaches, reads or changes, as it spells them. */
function namesIn(filter: PrivacyFilter, { event }: HistoryEntry): string[] {
  if ('private' in event && event.private && !filter.local) return [];
  return event.type === 'reply'
    ? event.calls.flatMap((call) => {
        const { path, to, cwd } = argumentsOf(call) ?? {};
        return [path, cwd, call.name === 'move_file' && to].filter((each) => typeof each === 'string');
      })
    : 'references' in event
      ? event.references.filter(pointsAtPath).map(({ target }) => target)
      : [];
}

/** Workspace paths, of which a folder's ends in `/`. */
function located(filter: PrivacyFilter, spellings: readonly string[]): string[] {
  return spellings.flatMap((spelling) => {
    const found = tryLocate(filter.sources.checkout, spelling);
    return found?.kind === 'folder' ? posix.join(found.path, '/') : (found?.path ?? []);
  });
}

/** Renders rules within `room` tokens. Short files stay whole, and long ones share what is left. */
function fitted(filter: PrivacyFilter, rules: readonly Rule[], room: number): string[] {
  const sizes = rules.map(({ text }) => estimateTokens(text)).sort((a, b) => a - b);
  let [left, share] = [room, room];
  for (const [index, size] of sizes.entries()) {
    share = left / (sizes.length - index);
    if (size > share) break;
    left -= size;
  }
  return rules.map(({ path, text, scope }) => {
    const kept = clip(text, share);
    if (kept !== text) filter.shortened.push(path);
    return labelled('project_rules', { path, for: scope }, kept);
  });
}
