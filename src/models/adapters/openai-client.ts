import type OpenAI from 'openai';
import { loadAlone } from '../../core/pace';
import type { Address } from '../http/endpoint';
import { type Link, linkedFetch, over } from '../http/exchange';

const HOUR_MS = 3_600_000;

export interface OpenAiClient {
  get(url: string, link: Link): Promise<unknown>;
  stream<Event>(path: string, body: readonly Buffer[], link: Link): Promise<AsyncIterable<Event>>;
}

/** The SDK, loaded on first use. It never holds the key: the link adds that. */
export function openAiClient(address: Address): OpenAiClient {
  let client: Promise<OpenAI> | undefined;
  const load = (): Promise<OpenAI> =>
    (client ??= loadAlone(() => import('openai')).then(
      ({ OpenAI }) =>
        new OpenAI({
          baseURL: address.url,
          apiKey: 'unused',
          fetch: linkedFetch,
          maxRetries: 0,
          timeout: HOUR_MS,
          logLevel: 'off',
          // Some editors' extension hosts define `navigator`, which the SDK takes for a web page.
          dangerouslyAllowBrowser: true,
        }),
    ));
  return {
    get: async (url, link) => (await load()).get(url, over(link)),
    stream: async (path, body, link) =>
      (await load()).post(path, { body: link.body(body), stream: true, ...over(link) }),
  };
}
