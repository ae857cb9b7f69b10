import OpenAI from 'openai';
import { MODEL, READ_FILE, REQUEST } from '../scenario';

async function main(baseURL: string | undefined): Promise<void> {
  const stream = await new OpenAI({ baseURL, apiKey: 'unused' }).chat.completions.create({
    model: MODEL,
    messages: [{ role: 'user', content: REQUEST }],
    tools: [{ type: 'function', function: READ_FILE }],
    stream: true,
  });
  for await (const _chunk of stream);
  process.exit();
}

void main(process.argv[2]);
