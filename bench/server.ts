import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { now, offer } from './child';
import { MODEL, type Reply, SMALL_MODEL } from './scenario';

const USAGE = { prompt_tokens: 100, completion_tokens: 20, total_tokens: 120 };
const LISTING = JSON.stringify({
  data: [
    { id: MODEL, context_length: 10_000_000 },
    { id: SMALL_MODEL, context_length: 32_768 },
  ],
});

interface Script {
  /** For the requests that offer tools, in order. Once they are used up, each gets a closing word. */
  replies: Reply[];
  keepAll?: boolean;
}

let script: Script = { replies: [] };
let exchanges: { received: number; answered: number }[] = [];
let bodies: Buffer[] = [];
let serial = 0;

/** A request without tools is a batch of tasks, or asks for a summary. */
function sideReply(body: Buffer): Reply {
  const { messages } = JSON.parse(body.toString()) as { messages: { content: string }[] };
  const asked = messages.at(-1)?.content ?? '';
  if (!asked.startsWith('[{')) return { text: 'Files were read.' };
  return { text: JSON.stringify((JSON.parse(asked) as { id: string }[]).map(({ id }) => ({ id, result: 'Done.' }))) };
}

function encode({ text, tool, input }: Reply, streamed: boolean): string {
  const head = { id: `chatcmpl-${++serial}`, created: 1, model: MODEL };
  const call = { id: `call_${serial}`, type: 'function', function: { name: tool, arguments: JSON.stringify(input) } };
  const message = { role: 'assistant', content: text ?? null, tool_calls: tool && [{ index: 0, ...call }] };
  const finish_reason = tool ? 'tool_calls' : 'stop';
  if (!streamed) {
    const choices = [{ index: 0, message, finish_reason }];
    return JSON.stringify({ ...head, object: 'chat.completion', choices, usage: USAGE });
  }
  const chunks = [
    { choices: [{ index: 0, delta: message, finish_reason: null }] },
    { choices: [{ index: 0, delta: {}, finish_reason }] },
    { choices: [], usage: USAGE },
  ].map((chunk) => JSON.stringify({ ...head, object: 'chat.completion.chunk', ...chunk }));
  return [...chunks, '[DONE]'].map((data) => `data: ${data}\n\n`).join('');
}

/** Its own work lies between `received` and `answered`, and so in no figure that is taken here. */
function answer(chunks: Buffer[], response: ServerResponse): void {
  const received = now();
  const body = Buffer.concat(chunks);
  const offersTools = body.includes('"tools":[{');
  const streamed = body.includes('"stream":true');
  const reply = offersTools ? (script.replies[exchanges.length] ?? { text: 'Done.' }) : sideReply(body);
  const encoded = encode(reply, streamed);
  response.writeHead(200, { 'content-type': streamed ? 'text/event-stream' : 'application/json' });
  if (offersTools) {
    if (script.keepAll) bodies.push(body);
    else bodies = [body];
    exchanges.push({ received, answered: now() });
  }
  response.end(encoded);
}

const server = createServer({ keepAliveTimeout: 600_000 }, (request, response) => {
  if (request.method !== 'POST') {
    response.writeHead(200, { 'content-type': 'application/json' }).end(LISTING);
    return;
  }
  const chunks: Buffer[] = [];
  request.on('data', (chunk: Buffer) => chunks.push(chunk)).on('end', () => answer(chunks, response));
});

const methods = {
  async listen(): Promise<string> {
    await once(server.listen(0, '127.0.0.1'), 'listening');
    return `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  },
  play(next: Script): void {
    [script, exchanges, bodies] = [next, [], []];
  },
  /** A gap runs from the last byte of a reply to the last byte of the next request. */
  seen: () => ({
    arrivals: exchanges.map(({ received }) => received),
    gaps: exchanges.slice(1).map(({ received }, index) => received - (exchanges[index]?.answered ?? Number.NaN)),
    bodies: bodies.map(String),
  }),
};

export type ServerMethods = typeof methods;
offer(methods);
