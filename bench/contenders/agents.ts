import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Agent, OpenAIChatCompletionsModel, Runner, setTracingDisabled, tool } from '@openai/agents';
import OpenAI from 'openai';
import * as z from 'zod';
import { offer } from '../child';
import { instructionsOf, type Job, MODEL, perSetup, READ_FILE, READER, RELAY, REQUEST } from '../scenario';

setTracingDisabled(true);
const runner = new Runner({ tracingDisabled: true });
const maxTurns = 100_000;

const firstAgent = perSetup(({ url, folder, team }) => {
  const model = new OpenAIChatCompletionsModel(new OpenAI({ baseURL: url, apiKey: 'unused' }), MODEL);
  const read = tool({
    ...READ_FILE,
    parameters: z.object({ path: z.string() }),
    execute: ({ path }) => readFileSync(join(folder, path), 'utf8'),
  });
  const agentOf = ([name = '', ...later]: readonly string[]): Agent => {
    const handoffs = later.length > 0 ? [agentOf(later)] : [];
    return new Agent({ name, instructions: instructionsOf(name), model, tools: [read], handoffs });
  };
  return agentOf(team === READER ? [READER] : RELAY);
});

async function run(job: Job): Promise<void> {
  if (!job.streamed) {
    await runner.run(firstAgent(job), REQUEST, { maxTurns });
    return;
  }
  const result = await runner.run(firstAgent(job), REQUEST, { maxTurns, stream: true });
  for await (const _event of result);
  await result.completed;
}

offer({ run });
