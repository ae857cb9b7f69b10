import type { Provider as PriceList } from '@pydantic/genai-prices';
import type { ModelInfo, Price, Usage } from '../core/model';
import { loadAlone } from '../core/pace';
import { isLoopback } from './http/endpoint';

type Pricer = (usage: Usage) => number | null;

const UNKNOWN: Pricer = () => null;

/** Without a rate of their own, cached tokens cost what other input does. */
export function costAt(price: Price, { input, output, cacheRead, cacheWrite }: Usage): number {
  const cached = cacheRead * (price.cacheRead ?? price.input) + cacheWrite * (price.cacheWrite ?? price.input);
  return (input * price.input + output * price.output + cached) / 1e6;
}

/** A gateway is known by its address, never by the name that the user gave it or by the models that it resells. */
async function findPricer({ id, url }: ModelInfo): Promise<Pricer> {
  const [provider = '', ...rest] = id.split('/');
  const name = rest.join('/');
  const direct = provider === 'openai' || provider === 'anthropic';
  if (!direct && (!URL.canParse(url) || isLoopback(url))) return UNKNOWN;
  const { calcPrice } = await loadAlone(() => import('@pydantic/genai-prices'));
  const found = calcPrice({ input_tokens: 1 }, name, direct ? { providerId: provider } : { providerApiUrl: url });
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

/** Published prices, from the package's own data: nothing is downloaded. Each model is looked up once. */
export function createPriceBook(): (model: ModelInfo) => Promise<Pricer> {
  const pricers = new Map<string, Promise<Pricer>>();
  return (model) => {
    const key = `${model.id} ${model.url}`;
    const pricer = pricers.get(key) ?? findPricer(model).catch(() => UNKNOWN);
    pricers.set(key, pricer);
    return pricer;
  };
}
