import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Provider as PriceList } from '@pydantic/genai-prices';
import * as z from 'zod';
import { writeAtomic } from '../checkout/atomic';
import { BatonError, messageOf } from '../core/baton-error';
import type { Settings } from '../core/definitions';
import { parseJson } from '../core/json';
import { t } from '../core/l10n';
import type { ModelInfo, Price, Usage } from '../core/model';
import { loadAlone } from '../core/pace';
import { isLoopback } from './http/endpoint';

type Pricer = (usage: Usage) => number | null;

const UNKNOWN: Pricer = () => null;
const DOWNLOADED = 'prices.json';
const DOWNLOAD_MS = 30_000;

const Table = z
  .array(z.looseObject({ id: z.string(), api_pattern: z.string(), models: z.array(z.looseObject({ id: z.string() })) }))
  .min(1);

const parseTable = (text: string): PriceList[] => Table.parse(JSON.parse(text)) as unknown as PriceList[];
const library = (): Promise<typeof import('@pydantic/genai-prices')> =>
  loadAlone(() => import('@pydantic/genai-prices'));

/** Without a rate of their own, cached tokens cost what other input does. */
export function costAt(price: Price, { input, output, cacheRead, cacheWrite }: Usage): number {
  const cached = cacheRead * (price.cacheRead ?? price.input) + cacheWrite * (price.cacheWrite ?? price.input);
  return (input * price.input + output * price.output + cached) / 1e6;
}

const isMaker = (provider: string): boolean => provider === 'openai' || provider === 'anthropic';

/** The provider's part of a downloaded table, followed by the models of those that it resells. */
function downloadedList(file: string, provider: string, url: string): PriceList | undefined {
  const table = parseTable(readFileSync(file, 'utf8'));
  const own = table.find(({ id, api_pattern }) =>
    isMaker(provider) ? id === provider : new RegExp(`^(?:${api_pattern})`).test(url),
  );
  const resold = table.filter(({ id }) => own?.fallback_model_providers?.includes(id));
  return own && { ...own, models: [own, ...resold].flatMap(({ models }) => models) };
}

/** A gateway is known by its address, never by the name that the user gave it or by the models that it resells. */
async function findPricer(provider: string, name: string, url: string, file?: string): Promise<Pricer> {
  const { calcPrice } = await library();
  const downloaded = file === undefined ? undefined : downloadedList(file, provider, url);
  const found =
    (downloaded && calcPrice({ input_tokens: 1 }, name, { provider: downloaded })) ??
    calcPrice({ input_tokens: 1 }, name, isMaker(provider) ? { providerId: provider } : { providerApiUrl: url });
  if (!found) return UNKNOWN;
  const only: PriceList = { ...found.provider, models: [found.model] };
  return ({ input, output, cacheRead, cacheWrite }) => {
    const tokens = {
      input_tokens: input + cacheRead + cacheWrite,
      cache_read_tokens: cacheRead,
      cache_write_tokens: cacheWrite,
      output_tokens: output,
    };
    return calcPrice(tokens, name, { provider: only })?.total_price ?? null;
  };
}

/** Published prices: the table that the user downloaded into `home`, then the bundled one. */
export function createPriceTable(home: string | undefined): (model: ModelInfo) => Promise<Pricer> {
  const pricers = new Map<string, Promise<Pricer>>();
  const file = home && join(home, DOWNLOADED);
  return async ({ id, url }) => {
    const provider = id.slice(0, id.indexOf('/'));
    const name = id.slice(provider.length + 1);
    if (!isMaker(provider) && (!URL.canParse(url) || isLoopback(url))) return UNKNOWN;
    const downloadedAt = file ? statSync(file, { throwIfNoEntry: false })?.mtimeMs : undefined;
    const key = `${id} ${url} ${downloadedAt}`;
    const pricer =
      pricers.get(key) ??
      findPricer(provider, name, url, downloadedAt ? file : undefined)
        // A damaged download must not hide the bundled prices.
        .catch(() => findPricer(provider, name, url))
        .catch(() => UNKNOWN);
    pricers.set(key, pricer);
    return pricer;
  };
}

/** Downloads the newest table, which happens only when the user asks. Returns the number of models in it. */
export async function updatePriceTable(home: string, { localOnly }: Settings): Promise<number> {
  if (localOnly)
    throw new BatonError('local_only', t('Prices are downloaded from the internet. Turn Local only off for that.'));
  const url = process.env.BATON_PRICES_URL ?? (await library()).REMOTE_DATA_JSON_URL;
  try {
    const response = await fetch(url, { signal: AbortSignal.timeout(DOWNLOAD_MS) });
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    const text = await response.text();
    const table = Table.safeParse(parseJson(text)).data;
    if (!table) throw new Error(t('it is not a price table'));
    writeAtomic(join(home, DOWNLOADED), text, 0o600);
    return table.reduce((sum, { models }) => sum + models.length, 0);
  } catch (error) {
    const message = t(
      'The prices could not be downloaded from {0} ({1}). Try again later, or enter a price yourself.',
      url,
      messageOf(error),
    );
    throw new BatonError('unreachable', message);
  }
}
