import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { tool } from '@langchain/core/tools';
import { createReactAgent } from '@langchain/langgraph/prebuilt';
import { createHandoffTool, createSwarm } from '@langchain/langgraph-swarm';
import { ChatOpenAICompletions } from '@langchain/openai';
import * as z from 'zod';
import { offer } from '../child';
import { instructionsOf, type Job, MODEL, perSetup, READ_FILE, READER, RELAY, REQUEST } from '../scenario';

async function sqliteIn(folder: string) {
  const { SqliteSaver } = await import('@langchain/langgraph-checkpoint-sqlite');
  return SqliteSaver.fromConnString(join(folder, 'checkpoints.sqlite'));
}

const swarmFor = perSetup(async ({ url, folder, home, team, checkpointed }) => {
  // Not `streaming: true`, which also counts the whole history's tokens on each call. The graph asks for the stream.
  const llm = new ChatOpenAICompletions({ model: MODEL, apiKey: 'unused', configuration: { baseURL: url } });
  const read = tool(({ path }) => readFileSync(join(folder, path), 'utf8'), {
    ...READ_FILE,
    schema: z.object({ path: z.string() }),
  });
  const names = team === READER ? [READER] : RELAY;
  const agents = names.map((name, index) => {
    const handoffs = names.slice(index + 1, index + 2).map((agentName) => createHandoffTool({ agentName }));
    return createReactAgent({ llm, name, prompt: instructionsOf(name), tools: [read, ...handoffs] });
  });
  const checkpointer = checkpointed ? await sqliteIn(home) : undefined;
  return { checkpointer, graph: createSwarm({ agents, defaultActiveAgent: names[0] }).compile({ checkpointer }) };
});

async function run(job: Job): Promise<void> {
  const { graph, checkpointer } = await swarmFor(job);
  const input = { messages: [{ role: 'user', content: REQUEST }] };
  const options = { recursionLimit: 100_000, configurable: { thread_id: randomUUID() } };
  if (job.streamed) for await (const _chunk of await graph.stream(input, { ...options, streamMode: 'messages' }));
  else await graph.invoke(input, options);
  // Closing folds the write-ahead log in, so that nothing is counted twice.
  checkpointer?.db.close();
}

offer({ run });
