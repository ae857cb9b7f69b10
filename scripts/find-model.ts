import { spawnSync } from 'node:child_process';
import * as z from 'zod';
import { CLI } from '../test/support/cli';

const Finding = z.object({
  subject: z.string().default(''),
  state: z.string().optional(),
  detail: z.string().optional(),
  models: z.array(z.string()).default([]),
});

export interface Place {
  cwd: string;
  env: NodeJS.ProcessEnv;
}

/** What `baton doctor` finds of each provider. */
function examine(place: Place): z.infer<typeof Finding>[] {
  const { stdout } = spawnSync(process.execPath, [CLI, 'doctor', '--json'], { ...place, encoding: 'utf8' });
  return stdout
    .split('\n')
    .filter(Boolean)
    .map((line) => Finding.parse(JSON.parse(line)));
}

/** A provider's list also holds models that cannot chat. */
function chooseFrom(models: readonly string[]): string | undefined {
  const chatting = models.filter(
    (name) =>
      !/embed|bge-|minilm|rerank|audio|realtime|image|tts|whisper|dall-e|moderation|transcribe|search/i.test(name),
  );
  const newestFirst = chatting.toSorted((a, b) => b.localeCompare(a, 'en', { numeric: true }));
  return newestFirst.find((name) => /\/(?:gpt-[\d.]+-mini|claude-sonnet-[\d-]+)$/.test(name)) ?? chatting[0];
}

/** A key in the environment comes first, then Ollama. */
export function findModel(place: Place): string | undefined {
  const findings = examine(place);
  for (const provider of ['openai', 'anthropic', 'ollama']) {
    const finding = findings.find(({ subject }) => subject === provider);
    const model = chooseFrom(finding?.models ?? []);
    if (model) return model;
    if (finding?.state === 'failed') console.log(`Passing over ${provider}: ${finding.detail}`);
  }
  return undefined;
}
