import { isDeepStrictEqual } from 'node:util';
import { count, type Line } from '../figures';
import { READER, type Reply, reads, SMALL_MODEL } from '../scenario';
import type { Stage } from '../stage';
import { codeFiles, codeJob, editTotal, readerFiles, submitPlan } from '../workspaces';

interface Body {
  messages: { role: string; content: string }[];
  tools: { function: { name: string } }[];
}

const PROMPT_TOKENS = 2000;

export async function fixedPrompt(stage: Stage): Promise<Line[]> {
  const { countTokens } = await import('gpt-tokenizer/encoding/o200k_base');
  const baton = stage.baton();
  const lines: Line[] = [];
  for (const inEditor of [false, true]) {
    const work = { ...stage.place(codeFiles(2)), team: 'code', inEditor };
    const { bodies, value } = await stage.play(codeJob(), () => baton.call('requests', work), { keepAll: true });
    for (const agent of ['planner', 'implementer']) {
      const { messages, tools } = JSON.parse(bodies[value.findIndex(({ step }) => step === agent)] ?? '') as Body;
      const instructions = countTokens(messages.find(({ role }) => role === 'system')?.content ?? '');
      const schemas = countTokens(JSON.stringify(tools));
      lines.push({
        what: `fixed prompt of the ${agent} in the ${inEditor ? 'editor' : 'CLI'} (o200k_base)`,
        figure: `${count(instructions + schemas)} tokens: instructions ${instructions}, ${tools.length} tools as JSON ${count(schemas)}`,
        target: `at most ${count(PROMPT_TOKENS)}`,
        met: instructions + schemas <= PROMPT_TOKENS,
      });
    }
  }
  return lines;
}

const extendsBody = (next: Body, previous: Body): boolean =>
  isDeepStrictEqual(next.tools, previous.tools) &&
  JSON.stringify(next.messages.slice(0, previous.messages.length)) === JSON.stringify(previous.messages);

/** Judged on the wire, over the main job with a revised plan and over a run that outgrows its window. */
export async function extendedRequests(stage: Stage): Promise<Line[]> {
  const baton = stage.baton();
  const steps = stage.size(300, 70);
  const handBack: Reply = { tool: 'handoff', input: { to: 'planner', brief: 'The total must rise twice.' } };
  const runs = [
    {
      work: { ...stage.place(codeFiles(2)), team: 'code' },
      replies: [...codeJob(), handBack, submitPlan('Add one.', 'Add another.'), editTotal(1)],
    },
    { work: { ...stage.place(readerFiles(steps)), team: READER, model: SMALL_MODEL }, replies: reads(steps) },
  ];
  let [extending, judged, compactions] = [0, 0, 0];
  for (const { work, replies } of runs) {
    const { bodies, value } = await stage.play(replies, () => baton.call('requests', work), { keepAll: true });
    const latest = new Map<string, Body>();
    for (const [index, { step, compacted }] of value.entries()) {
      const [body, previous] = [JSON.parse(bodies[index] ?? '') as Body, latest.get(step)];
      latest.set(step, body);
      if (compacted) compactions += 1;
      if (compacted || !previous) continue;
      judged += 1;
      if (extendsBody(body, previous)) extending += 1;
    }
  }
  return [
    {
      what: "an agent's requests that extend its previous one",
      figure: `${extending} of ${judged}, and ${compactions} after a compaction`,
      target: 'all, between compactions',
      met: extending === judged,
    },
  ];
}
