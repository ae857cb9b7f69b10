import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { unlessAborted } from '../../core/abort';
import { assetPath } from '../../core/assets';
import { BatonError, messageOf, systemCode } from '../../core/baton-error';
import { type HostPermit, readBody, request } from './download';
import type { Download, PageReply } from './page.worker';

const MAX_REDIRECTS = 8;
const MAX_URL_CHARS = 8000;
const TIMEOUT_MS = 45_000;
const REDIRECTS = [301, 302, 303, 307, 308];

interface FetchOptions {
  url: string;
  signal: AbortSignal;
  /** Called for the URL and for each redirect, before any name is resolved; throws to refuse. */
  permit: (url: URL) => Promise<HostPermit>;
  /** For all redirects and the parsing together. Waiting for `permit` does not count. */
  timeoutMs?: number;
}

function checkedUrl(text: string, base?: URL): URL {
  if (text.length > MAX_URL_CHARS || !URL.canParse(text, base?.href)) {
    throw new BatonError(
      'tool',
      `"${text.slice(0, 200)}" is not a URL. Give a whole one, such as https://example.com/page.`,
    );
  }
  const url = new URL(text, base);
  if (url.protocol !== 'http:' && url.protocol !== 'https:') {
    throw new BatonError('refused', `Only http and https pages are fetched, not ${url.protocol}`);
  }
  if (url.username || url.password)
    throw new BatonError('refused', 'A URL with a user name or password is not fetched.');
  url.hash = '';
  return url;
}

/** The page, or the place that it redirects to. */
async function download(url: URL, permit: HostPermit, signal: AbortSignal): Promise<Download | URL> {
  const response = await request(url, permit, signal);
  try {
    const { statusCode = 0, statusMessage = '', headers } = response;
    if (REDIRECTS.includes(statusCode) && headers.location) {
      // Node reads headers as Latin-1, and servers send a foreign path as raw UTF-8.
      return checkedUrl(Buffer.from(headers.location, 'latin1').toString(), url);
    }
    if (statusCode >= 300) {
      throw new BatonError(
        'tool',
        `${url.href} answered ${statusCode} ${statusMessage.slice(0, 100)}. Try another source.`,
      );
    }
    return { url: url.href, contentType: headers['content-type'] ?? '', bytes: await readBody(response) };
  } finally {
    response.destroy();
  }
}

/** In a worker, as a hostile or merely huge page can keep a parser busy for minutes. */
async function parsePage(page: Download, signal: AbortSignal): Promise<{ title: string; text: string }> {
  const worker = new Worker(assetPath('dist', 'page.worker.js'), {
    workerData: page,
    execArgv: [],
    env: {},
    resourceLimits: { maxOldGenerationSizeMb: 512 },
  });
  try {
    const [reply] = (await once(worker, 'message', { signal })) as [PageReply];
    if ('failure' in reply) throw new BatonError('tool', reply.failure);
    return reply;
  } finally {
    void worker.on('error', () => undefined).terminate();
  }
}

function failure(url: URL, error: unknown): BatonError {
  if (error instanceof BatonError) return error;
  const causes: Record<string, string> = {
    ENOTFOUND: 'there is no such host, or no network',
    EAI_AGAIN: 'there is no such host, or no network',
    ECONNREFUSED: 'the connection was refused',
    ECONNRESET: 'the connection broke off',
    ERR_WORKER_OUT_OF_MEMORY: 'the page is too complex to read',
  };
  return new BatonError(
    'tool',
    `${url.href} could not be fetched: ${causes[systemCode(error) ?? ''] ?? messageOf(error)}.`,
  );
}

/** A page's readable text, with its URL after redirects. An abort fails with the signal's reason. */
export async function fetchPage(options: FetchOptions): Promise<{ url: string; title: string; text: string }> {
  const { signal, permit, timeoutMs = TIMEOUT_MS } = options;
  let url = checkedUrl(options.url.trim());
  let remainingMs = timeoutMs;

  async function timed<Result>(work: (limit: AbortSignal) => Promise<Result>): Promise<Result> {
    signal.throwIfAborted();
    const started = performance.now();
    const limit = new AbortController();
    const timer = setTimeout(() => limit.abort(), Math.max(0, remainingMs));
    const either = AbortSignal.any([signal, limit.signal]);
    try {
      // A name lookup cannot itself be aborted.
      return await unlessAborted(work(either), either);
    } catch (error) {
      signal.throwIfAborted();
      if (!limit.signal.aborted) throw failure(url, error);
      throw new BatonError('tool', `${url.href} took longer than ${timeoutMs / 1000} seconds. Try another source.`);
    } finally {
      clearTimeout(timer);
      remainingMs -= performance.now() - started;
    }
  }

  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    signal.throwIfAborted();
    const permitted = await permit(new URL(url));
    const result = await timed((limit) => download(url, permitted, limit));
    if (result instanceof URL) url = result;
    else {
      const { title, text } = await timed((limit) => parsePage(result, limit));
      return { url: url.href, title: title || url.host + url.pathname, text };
    }
  }
  throw new BatonError('tool', `The page redirects more than ${MAX_REDIRECTS} times. Try another source.`);
}
