import type OpenAI from 'openai';
import { loadAlone } from '../../core/pace';
import type { Address } from '../http/endpoint';
import { SDK_OPTIONS, sentOver, type Transport } from '../http/exchange';

export interface OpenAiClient {
  get(url: string, transport: Transport): Promise<unknown>;
  stream<Event>(path: string, body: Buffer, transport: Transport): Promise<AsyncIterable<Event>>;
}

/** The SDK, loaded on first use. It never holds the key: the transport adds that. */
export function openAiClient(address: Address): OpenAiClient {
  let client: Promise<OpenAI> | undefined;
  const load = (): Promise<OpenAI> =>
    (client ??= loadAlone(() => import('openai')).then(
      ({ OpenAI }) => new OpenAI({ ...SDK_OPTIONS, baseURL: address.url }),
    ));
  return {
    get: async (url, transport) => (await load()).get(url, sentOver(transport)),
    stream: async (path, body, transport) => (await load()).post(path, { body, stream: true, ...sentOver(transport) }),
  };
}
