import type { EventOf } from '../../core/events';
import { record, stepOf, type Work } from '../work';

/** Goes with a `guided` note. */
export const REPLY_IN_JSON =
  'For the rest of this turn, reply with one JSON object and no other text: {"name": "TOOL", "arguments": {…}} calls a tool, and {"answer": "…"} ends your turn.';
const makeTheCall = (tool: string): string =>
  `Your reply shows a call of ${tool} amid other text, so nothing ran. If you meant it, call ${tool} now.`;
const SUBMIT_THE_PLAN =
  'Steps or code in a reply change nothing. If the user asked for a change, call submit_plan now: {"name": "submit_plan", "arguments": {"title": "…", "summary": "…", "files": [{"path": "…", "action": "edit"}], "steps": ["…"], "checks": ["…"]}}. Each check is run in a shell exactly as written, so give only the command.';
/** A second step, a block of code, or the plan by its name or its fields. */
const MEANT_AS_PLAN = /^(?:[ #*]{0,6}2[.)] |```|<plan\b)|submit_plan|steps"?: *\[/m;
const QUESTION_MARK = /[?？¿]/;

/** The tool that the reply was meant to call. */
function uncalledTool({ drive: { state }, task }: Work, text: string, tools: readonly string[]): string | undefined {
  const wantsPlan =
    tools.includes('submit_plan') && !state.plan && !QUESTION_MARK.test(state.latestMessage?.text ?? '');
  if (wantsPlan && MEANT_AS_PLAN.test(text)) return 'submit_plan';
  const named = [...text.matchAll(/"name":\s*"([\w-]+)",\s*"(?:arguments|parameters)"/g)]
    .map(([, name = '']) => name)
    .find((name) => tools.includes(name));
  // A step's output may be about tools, and a second reply would replace it.
  return stepOf(task).output === undefined ? named : undefined;
}

/** Small local models write a call or a plan into their reply, and think it made. Each is told so once in a turn. */
export function remindedToCall(work: Work, reply: EventOf<'reply'>): boolean {
  const { guided, threads, step } = work.task;
  const start = threads.get(step)?.start;
  if (guided.get(step) === 'now' || !start?.local || reply.calls.length > 0 || reply.stop !== 'end') return false;
  const tools = start.tools.map(({ name }) => name);
  const tool = uncalledTool(work, reply.text, tools);
  if (tool === undefined) return false;
  const reminder = tool === 'submit_plan' ? SUBMIT_THE_PLAN : makeTheCall(tool);
  record(work, {
    type: 'note',
    text: `${reminder}\nIf you only meant to answer, answer again.\n${REPLY_IN_JSON}`,
    guided: true,
    due: [tool],
  });
  return true;
}
