import http, { type ClientRequest, type IncomingMessage } from 'node:http';
import https from 'node:https';
import { text as textOf } from 'node:stream/consumers';
import { unlessAborted } from '../../core/abort';
import { BatonError, messageOf, systemCode } from '../../core/baton-error';
import { isRecord, parseJson } from '../../core/json';
import { Chunks } from './chunks';
import { type Address, isLoopback } from './endpoint';
import { endedEarly, fromSdk, refusalOf, ServiceError } from './service-error';

const MAX_REDIRECTS = 3;
const MAX_RESPONSE_BYTES = 256 * 2 ** 20;
/** How long a finished reply's connection may take to become free for the next request. */
const DRAIN_MS = 1000;

/** Loopback requests get HTTP agents of their own, because the global one may send everything through a proxy. */
const DIRECT = { keepAlive: true, timeout: 5000 };
const LOOPBACK_AGENTS = { 'http:': new http.Agent(DIRECT), 'https:': new https.Agent(DIRECT) };

export interface Timeouts {
  signal?: AbortSignal;
  silenceMs: number;
  /** The wait for the first byte, where a model must load first. */
  loadingMs?: number;
  onSent?: () => void;
}

/** What an SDK is given in place of the global `fetch`. */
export interface Transport {
  fetch: (url: string | URL | Request, init?: RequestInit) => Promise<Response>;
  /** The last bytes received. The SDK hides `[DONE]`, which is what tells a complete stream from a truncated one. */
  tail(): string;
}

/** The options of a long-lived SDK client, which leaves keys, retries and time limits to Baton. */
export const SDK_OPTIONS = {
  // The transport adds the real key. With none at all, an SDK would look for credential files.
  apiKey: 'unused',
  // Each request brings its transport, from `sentOver`.
  fetch: ((url, init) => (init as { transport: Transport }).transport.fetch(url, init)) satisfies Transport['fetch'],
  maxRetries: 0,
  timeout: 3_600_000,
  logLevel: 'off',
  // Some editors' extension hosts define `navigator`, which the SDKs take for a web page.
  dangerouslyAllowBrowser: true,
} as const;

export function sentOver(transport: Transport): { fetchOptions: object } {
  return { fetchOptions: { transport } };
}

/**
 * The requests of one attempt. It is built on `node:http`, which the editor gives its proxy and certificates, because
 * `fetch` gives up on a slow local model after five minutes and because it is faster (see docs/performance.md).
 */
class Exchange implements Transport {
  /** Kept, because SDKs wrap or swallow what their `fetch` throws. */
  failure?: ServiceError;
  private request?: ClientRequest;
  private response?: IncomingMessage;
  private timer?: NodeJS.Timeout;
  private lastChunks: Buffer[] = [];
  private closed = false;

  constructor(
    private readonly address: Address,
    private readonly timeouts: Timeouts,
  ) {}

  fetch: Transport['fetch'] = async (url, init = {}) => {
    try {
      this.failure = undefined;
      return await this.accept(await this.follow(new URL(url instanceof Request ? url.url : url), init));
    } catch (error) {
      const code = systemCode(error);
      throw (this.failure =
        error instanceof ServiceError ? error : new ServiceError('connection', messageOf(error), { code }));
    }
  };

  tail(): string {
    return Buffer.concat(this.lastChunks).subarray(-32).toString();
  }

  close(cleanly: boolean): void {
    this.closed = true;
    clearTimeout(this.timer);
    const { request, response } = this;
    if (response?.complete) return;
    if (!cleanly) return void request?.destroy();
    response?.socket?.unref();
    setTimeout(() => response?.complete || request?.destroy(), DRAIN_MS).unref();
  }

  private restartSilenceTimer(waitMs: number): void {
    clearTimeout(this.timer);
    if (this.closed) return;
    this.timer = setTimeout(() => {
      this.failure = new ServiceError('silent', String(waitMs / 1000));
      // A request that still waits for a proxy's socket reports nothing of its own when it is destroyed.
      this.request?.destroy().emit('error', this.failure);
    }, waitMs);
  }

  /** The SDK's headers are dropped, because it fills some from environment variables meant for another service. */
  private send(url: URL, { method = 'GET', body, headers }: RequestInit): Promise<IncomingMessage> {
    if (this.closed) throw endedEarly();
    for (const [name, value] of this.address.query) url.searchParams.set(name, value);
    const version = headers instanceof Headers && headers.get('anthropic-version');
    const own = {
      'user-agent': 'baton',
      accept: 'application/json',
      ...(body && { 'content-type': 'application/json' }),
      ...(this.address.format === 'messages' && version && { 'anthropic-version': version }),
      ...this.address.headers,
    };
    this.response = undefined;
    this.restartSilenceTimer(this.timeouts.loadingMs ?? this.timeouts.silenceMs);
    const secure = url.protocol === 'https:';
    const agent = isLoopback(url.origin) ? LOOPBACK_AGENTS[secure ? 'https:' : 'http:'] : undefined;
    return new Promise((resolve, reject) => {
      this.request = (secure ? https : http).request(url, { method, headers: own, agent }, (response) =>
        resolve((this.response = response)),
      );
      this.request.on('error', reject).end(body, this.timeouts.onSent);
    });
  }

  private async follow(first: URL, init: RequestInit): Promise<IncomingMessage> {
    for (let url = first, hops = 0; ; hops++) {
      const response = await this.send(url, init);
      const { statusCode = 0, headers } = response;
      if (statusCode < 300 || statusCode >= 400 || !headers.location) return response;
      response.resume();
      url = new URL(headers.location, url);
      if (url.origin !== first.origin || hops === MAX_REDIRECTS)
        throw new ServiceError('redirect', url.origin + url.pathname);
    }
  }

  private async accept(response: IncomingMessage): Promise<Response> {
    const { statusCode: status = 0, headers } = response;
    const type = headers['content-type'] ?? '';
    const chunks = this.chunksOf(response);
    if (status < 300 && /event-stream|ndjson/.test(type)) return this.streamed(chunks);
    const text = await textOf(chunks);
    const body = parseJson(text);
    if (status >= 300)
      throw refusalOf(body ?? (type.includes('html') ? response.statusMessage : text), status, headers);
    if (type.includes('html')) throw new ServiceError('wrong-format', 'a web page');
    if (isRecord(body) && body.error) throw refusalOf(body, undefined, headers);
    // Some gateways ignore `stream` and answer in one piece.
    if (isRecord(body) && body.choices) return new Response(`data: ${JSON.stringify(body)}\n\ndata: [DONE]\n\n`);
    return new Response(text, { headers: { 'content-type': 'application/json' } });
  }

  /** The SDKs of OpenAI and Anthropic read any async iterable, and a web stream is slow to set up. */
  private streamed(chunks: Chunks): Response {
    if (this.address.format === 'ollama') return new Response(ReadableStream.from(chunks));
    return Object.defineProperty(new Response(), 'body', { value: chunks });
  }

  private chunksOf(response: IncomingMessage): Chunks {
    const chunks = new Chunks();
    let size = 0;
    const fail = (error: ServiceError): void => {
      if (!chunks.ended) chunks.end((this.failure ??= error));
    };
    response.on('data', (chunk: Buffer) => {
      if (size === 0) this.restartSilenceTimer(this.timeouts.silenceMs);
      else if (!this.closed) this.timer?.refresh();
      size += chunk.length;
      this.lastChunks = [...this.lastChunks.slice(-1), chunk];
      if (size > MAX_RESPONSE_BYTES) fail(new ServiceError('wrong-format', 'more than 256 MB'));
      chunks.add(chunk);
    });
    response.on('end', () => chunks.end());
    response.on('error', () => fail(endedEarly()));
    return chunks;
  }
}

/** Runs one attempt. An abort ends it at once, whatever the SDK is waiting for. */
export async function exchange<T>(
  address: Address,
  timeouts: Timeouts,
  work: (transport: Transport) => Promise<T>,
): Promise<T> {
  const { signal } = timeouts;
  signal?.throwIfAborted();
  const transport = new Exchange(address, timeouts);
  try {
    const result = await (signal ? unlessAborted(work(transport), signal) : work(transport));
    transport.close(true);
    return result;
  } catch (error) {
    transport.close(false);
    signal?.throwIfAborted();
    throw error instanceof BatonError ? error : (transport.failure ?? fromSdk(error));
  }
}
