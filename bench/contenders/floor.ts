import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import OpenAI from 'openai';
import { offer } from '../child';
import { instructionsOf, type Job, MODEL, perSetup, READ_FILE, READER, RELAY, REQUEST } from '../scenario';

const toolOf = (about: { name: string; description: string }, field: string): OpenAI.ChatCompletionTool => ({
  type: 'function',
  function: { ...about, parameters: { type: 'object', properties: { [field]: { type: 'string' } } } },
});

const READ = toolOf(READ_FILE, 'path');
const HANDOFF = toolOf({ name: 'handoff', description: 'Pass the work on.' }, 'to');
const clientFor = perSetup(({ url }) => new OpenAI({ baseURL: url, apiKey: 'unused' }));

/** The least that an agent loop on the SDK can do: nothing is checked or stored. */
async function run(job: Job): Promise<void> {
  const system = { role: 'system' as const, content: instructionsOf(job.team === READER ? READER : RELAY[0]) };
  const messages: OpenAI.ChatCompletionMessageParam[] = [system, { role: 'user', content: REQUEST }];
  const tools = job.team === READER ? [READ] : [READ, HANDOFF];
  for (;;) {
    const call = { id: '', type: 'function' as const, function: { name: '', arguments: '' } };
    for await (const chunk of await clientFor(job).chat.completions.create({
      model: MODEL,
      messages,
      tools,
      stream: true,
    })) {
      const piece = chunk.choices[0]?.delta.tool_calls?.[0];
      call.id += piece?.id ?? '';
      call.function.name += piece?.function?.name ?? '';
      call.function.arguments += piece?.function?.arguments ?? '';
    }
    if (!call.id) return;
    const { to, path = '' } = JSON.parse(call.function.arguments) as { to?: string; path?: string };
    if (to) system.content = instructionsOf(to);
    const content = to ? 'Handed off.' : readFileSync(join(job.folder, path), 'utf8');
    messages.push({ role: 'assistant', tool_calls: [call] }, { role: 'tool', tool_call_id: call.id, content });
  }
}

offer({ run });
