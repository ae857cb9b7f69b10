import type { EventOf } from '../../core/events';
import { record, stepOf, type Work } from '../work';

const MAKE_THE_CALL =
  'Your reply shows a tool call as text, so nothing ran. If you meant it, make that call now, with no other text. If not, give your answer again.';
const SUBMIT_THE_PLAN =
  'Steps or code in a reply change nothing. If the user asked for a change, call submit_plan now, with no other text: {"name": "submit_plan", "arguments": {"title": "…", "summary": "…", "files": [{"path": "…", "action": "edit"}], "steps": ["…"], "checks": ["…"]}}. If not, give your answer again.';
/** A second step, a block of code, or the plan by name. */
const MEANT_AS_PLAN = /^(?:[ #*]{0,6}2[.)] |```|<plan\b)|submit_plan/m;
const QUESTION_MARK = /[?？¿]/;

function reminderFor({ drive: { state }, task }: Work, text: string, tools: readonly string[]): string | undefined {
  const wantsPlan =
    tools.includes('submit_plan') && !state.plan && !QUESTION_MARK.test(state.latestMessage?.text ?? '');
  if (wantsPlan && MEANT_AS_PLAN.test(text)) return SUBMIT_THE_PLAN;
  const named = [...text.matchAll(/"name":\s*"([\w-]+)",\s*"(?:arguments|parameters)"/g)];
  // A step's output may be about tools, and a second reply would replace it.
  if (stepOf(task).output === undefined && named.some(([, name = '']) => tools.includes(name))) return MAKE_THE_CALL;
  return undefined;
}

/** Small local models write a call or a plan into their reply, and think it made. Each is told so once in a turn. */
export function remindedToCall(work: Work, reply: EventOf<'reply'>): boolean {
  const { history, threads, step } = work.task;
  const start = threads.get(step)?.start;
  if (!start?.local || reply.calls.length > 0 || reply.stop !== 'end') return false;
  const tools = start.tools.map(({ name }) => name);
  const text = reminderFor(work, reply.text, tools);
  if (text === undefined) return false;
  const turn = history.findLastIndex(({ event }) => event.type === 'handoff' || event.type === 'user_message');
  if (history.slice(turn + 1).some(({ event }) => event.type === 'note' && event.text === text)) return false;
  record(work, { type: 'note', text });
  return true;
}
