import * as z from 'zod';
import type { Address } from '../http/endpoint';
import type { Link } from '../http/exchange';
import type { Quirk } from '../quirks';
import type { Traits } from './adapter';
import { hasCloudSuffix } from './ollama';
import type { OpenAiClient } from './openai-client';
import { gptVersion, isReasoningModel, openAiTraits } from './openai-models';

/** What Ollama gives a model on its OpenAI route, unless its server is told otherwise. */
const OLLAMA_DEFAULT_WINDOW = 4096;

const maybe = <Type extends z.ZodType>(type: Type): z.ZodCatch<z.ZodOptional<Type>> => type.optional().catch(undefined);
const size = maybe(z.number().positive());

/** Each gateway has its own word for the window. */
const Entry = z.object({
  id: z.string().transform((id) => id.replace(/^models\//, '')),
  owned_by: maybe(z.string()),
  context_length: size,
  context_window: size,
  max_context_length: size,
  max_model_len: size,
  max_input_tokens: size,
  max_completion_tokens: size,
  meta: maybe(z.object({ n_ctx: size })),
  top_provider: maybe(z.object({ max_completion_tokens: size })),
  architecture: maybe(z.object({ input_modalities: z.array(z.string()) })),
  supported_parameters: maybe(z.array(z.string())),
});
type Entry = z.infer<typeof Entry>;

const Listing = z.union([
  z.array(Entry),
  z.object({ data: z.array(Entry).nullable() }).transform(({ data }) => data ?? []),
]);
const LlamaProps = z.object({ default_generation_settings: z.object({ n_ctx: size }) });
const StudioModels = z.object({
  data: z.array(z.object({ id: z.string(), type: maybe(z.string()), loaded_context_length: size })),
});
const OllamaLoaded = z.object({ models: z.array(z.object({ name: z.string(), context_length: size })) });

export async function listEntries(client: OpenAiClient, link: Link): Promise<Entry[]> {
  return Listing.parse(await client.get('/models', link));
}

/** Local servers tell the window that they really loaded on a route of their own, beside `/v1`. */
async function loadedTraits(entry: Entry, get: (path: string) => Promise<unknown>): Promise<Traits> {
  if (entry.owned_by === 'llamacpp' && !entry.meta?.n_ctx)
    return { window: LlamaProps.safeParse(await get('/props')).data?.default_generation_settings.n_ctx };
  if (entry.owned_by === 'organization_owner') {
    const own = StudioModels.safeParse(await get('/api/v0/models')).data?.data.find(({ id }) => id === entry.id);
    return own ? { window: own.loaded_context_length, vision: own.type === 'vlm' } : {};
  }
  if (entry.owned_by !== 'library' || hasCloudSuffix(entry.id)) return {};
  const own = OllamaLoaded.safeParse(await get('/api/ps')).data?.models.find(({ name }) => name === entry.id);
  return { window: own?.context_length ?? OLLAMA_DEFAULT_WINDOW, cutsSilently: true };
}

/** Quirks known beforehand, each of which saves a refused request. */
function expectedQuirks({ provider, url }: Address, model: string, entry: Entry | undefined): Quirk[] {
  const service = `${provider} ${new URL(url).hostname}`.toLowerCase();
  const version = gptVersion(model) ?? 0;
  const lacks = (parameter: string): boolean => entry?.supported_parameters?.includes(parameter) === false;
  const expected: [boolean, ...Quirk[]][] = [
    [version >= 5 || /^o\d/.test(model), 'max-completion-tokens', 'no-temperature'],
    [version >= 5.4, 'tools-without-reasoning'],
    [version > 0 && !isReasoningModel(model), 'no-effort'],
    [(version > 0 && model.includes('astra')) || lacks('tools'), 'no-tools'],
    [model.includes('claude') || lacks('temperature'), 'no-temperature'],
    [/gemini|generativelanguage/.test(service), 'thought-signatures'],
    [service.includes('deepseek'), 'reasoning-content'],
    [service.includes('mistral'), 'alternating-roles', 'no-stream-options'],
  ];
  return expected.flatMap(([applies, ...quirks]) => (applies ? quirks : []));
}

/** A gateway may have no listing, or one that lacks the model, as Azure's lacks deployments. */
export async function describeAtGateway(
  client: OpenAiClient,
  address: Address,
  model: string,
  link: Link,
): Promise<Traits> {
  const entries = await listEntries(client, link).catch(() => []);
  const entry =
    entries.find(({ id }) => id === model || id === `${model}:latest`) ??
    // llama.cpp serves its one model under any name.
    entries.find(({ owned_by }) => owned_by === 'llamacpp');
  const family = gptVersion(model) === undefined ? {} : openAiTraits(model);
  const quirks = expectedQuirks(address, model, entry);
  if (!entry) return { ...family, quirks };
  const root = address.url.replace(/\/v1$/, '');
  const loaded = await loadedTraits(entry, (path) => client.get(root + path, link).catch(() => undefined));
  const listedWindow =
    entry.context_length ??
    entry.max_model_len ??
    entry.context_window ??
    entry.max_context_length ??
    entry.max_input_tokens;
  return {
    window: loaded.window ?? entry.meta?.n_ctx ?? listedWindow ?? family.window,
    maxOutput: entry.top_provider?.max_completion_tokens ?? entry.max_completion_tokens ?? family.maxOutput,
    vision: loaded.vision ?? entry.architecture?.input_modalities.includes('image'),
    cutsSilently: loaded.cutsSilently,
    changeable: 'window' in loaded,
    cachesOnRequest: entry.top_provider !== undefined && model.startsWith('anthropic/'),
    quirks,
  };
}
