import { existsSync } from 'node:fs';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { setTimeout as delay } from 'node:timers/promises';
import type { Client } from '@modelcontextprotocol/sdk/client/index.js';
import type { RequestOptions } from '@modelcontextprotocol/sdk/shared/protocol.js';
import type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js';
import { BatonError, messageOf, systemCode } from '../../core/baton-error';
import { endProcess, processIdentity } from '../../commands/process';
import { boundedFetch, MAX_MESSAGE_BYTES } from './bounded-fetch';
import { type Launch, redact } from './launch';
import type * as Sdk from './mcp-sdk.vendor';

/** Long enough for `npx` to download a server. */
const START_MS = 120_000;
/** Of silence: a server that reports progress gets up to five times as long. */
export const CALL_MS = 120_000;
const EXIT_GRACE_MS = 1000;
const LAST_LINES = 10;
const MAX_LOGGED_LINES = 1000;

/** One running server. Once it has ended it stays so, and the hub makes another. */
export class Connection {
  ended = false;
  private client?: Client;
  private transport?: Transport;
  private child?: { pid: number; identity: string };
  private closing?: Promise<void>;
  private tooLarge = false;
  private readonly lastLines: string[] = [];

  constructor(
    private readonly sdk: typeof Sdk,
    private readonly launch: Launch,
    private readonly log: (message: string) => void,
    private readonly callMs: number,
  ) {}

  async start(): Promise<void> {
    const timer = new AbortController();
    // The SDK's own limit does not cover opening an event stream.
    const late = delay(START_MS, undefined, { signal: timer.signal, ref: false }).then(() => {
      throw new Error(`it did not start within ${START_MS / 1000} seconds`);
    });
    try {
      await Promise.race([this.launch.kind === 'stdio' ? this.spawn(this.launch) : this.dial(this.launch), late]);
    } catch (error) {
      await this.close();
      throw this.explain(error, 'could not start');
    } finally {
      timer.abort();
    }
  }

  async request<Result>(
    signal: AbortSignal,
    send: (client: Client, options: RequestOptions) => Promise<Result>,
  ): Promise<Result> {
    // The SDK never removes its listener, so it gets a signal of its own.
    const own = new AbortController();
    const abort = (): void => own.abort();
    signal.throwIfAborted();
    signal.addEventListener('abort', abort);
    try {
      if (!this.client || this.ended) throw new Error('it has stopped');
      const limits = { timeout: this.callMs, maxTotalTimeout: 5 * this.callMs, resetTimeoutOnProgress: true };
      return await send(this.client, { signal: own.signal, onprogress: () => undefined, ...limits });
    } catch (error) {
      signal.throwIfAborted();
      const failure = this.explain(error, 'failed');
      // A lost connection or session cannot be mended; the next call makes a new one.
      if (this.launch.kind !== 'stdio' && !(error instanceof this.sdk.McpError)) void this.close();
      throw failure;
    } finally {
      signal.removeEventListener('abort', abort);
    }
  }

  close(): Promise<void> {
    this.ended = true;
    // Deferred, as closing a transport calls back into here.
    return (this.closing ??= Promise.resolve().then(() => this.shutDown()));
  }

  private async shutDown(): Promise<void> {
    const { transport } = this;
    const briefly = (work: Promise<unknown> | undefined): Promise<unknown> =>
      Promise.race([work?.catch(() => undefined), delay(EXIT_GRACE_MS, undefined, { ref: false })]);
    if (transport instanceof this.sdk.StreamableHTTPClientTransport) await briefly(transport.terminateSession());
    await briefly(transport?.close());
    // The SDK signals only the process that it started, which is often a wrapper such as npx.
    this.kill();
    process.off('exit', this.kill);
  }

  private readonly kill = (): void => {
    if (this.child) endProcess(this.child.pid, this.child.identity);
  };

  private async connect(transport: Transport): Promise<void> {
    if (this.ended) throw new Error('it was stopped');
    const client = new this.sdk.Client({ name: 'baton', version: '1' });
    client.onerror = (error) => {
      this.tooLarge ||= error.message.includes('exceeded maximum size');
      // Without this, a call whose reply was on that stream would wait out its whole time limit.
      if (this.client && /stream disconnected|^SSE error/.test(error.message)) void this.close();
    };
    this.transport = transport;
    await client.connect(transport, { timeout: START_MS });
    client.onclose = () => void this.close();
    this.client = client;
  }

  private async spawn({ command, args, cwd, env }: Launch & { kind: 'stdio' }): Promise<void> {
    if (!existsSync(cwd)) throw new Error(`its folder ${cwd} does not exist`);
    const transport = new this.sdk.StdioClientTransport({
      command,
      args,
      cwd,
      env,
      stderr: 'pipe',
      maxBufferSize: MAX_MESSAGE_BYTES,
    });
    let logged = 0;
    createInterface({ input: transport.stderr as Readable }).on('line', (line) => {
      const text = redact(line, this.launch).slice(0, 500);
      if (text.trim() !== '' && this.lastLines.push(text) > LAST_LINES) this.lastLines.shift();
      if (logged++ < MAX_LOGGED_LINES) this.log(`MCP ${this.launch.name}: ${text}`);
    });
    const connecting = this.connect(transport);
    const identity = transport.pid === null ? undefined : processIdentity(transport.pid);
    if (transport.pid !== null && identity !== undefined) {
      this.child = { pid: transport.pid, identity };
      process.on('exit', this.kill);
    }
    await connecting;
  }

  private async dial({ kind, url, headers }: Launch & { kind: 'http' | 'sse' }): Promise<void> {
    const fetch = boundedFetch(() => {
      this.tooLarge = true;
      void this.close();
    });
    const options = { requestInit: { headers }, fetch };
    const bySse = (): Promise<void> => this.connect(new this.sdk.SSEClientTransport(url, options));
    if (kind === 'sse') return bySse();
    try {
      await this.connect(new this.sdk.StreamableHTTPClientTransport(url, options));
    } catch (error) {
      // This is how servers from before streamable HTTP answer a POST.
      if (!(error instanceof this.sdk.StreamableHTTPError) || ![400, 404, 405].includes(error.code ?? 0)) throw error;
      await bySse().catch(() => Promise.reject(error));
    }
  }

  private causeOf(error: unknown): string {
    const { launch, sdk } = this;
    const code: unknown = error instanceof Error && 'code' in error ? error.code : undefined;
    if (this.tooLarge) return `its reply was larger than ${MAX_MESSAGE_BYTES / 2 ** 20} MB. Ask for less`;
    if (launch.kind === 'stdio' && systemCode(error) === 'ENOENT')
      return `the command "${launch.command}" was not found`;
    if (code === 401 || code === 403)
      return `it answered ${code}. Sign-in is not supported; it needs a token in "headers"`;
    if (code === sdk.ErrorCode.RequestTimeout) return `it did not answer in time, and may still have done the work`;
    if (code === sdk.ErrorCode.ConnectionClosed && messageOf(error).includes('Connection closed')) {
      return this.client
        ? 'it stopped unexpectedly, and may have done part of the work. The next call starts it again'
        : 'it exited';
    }
    if (launch.kind !== 'stdio' && error instanceof TypeError && error.cause) {
      return `${launch.url.origin} cannot be reached (${systemCode(error.cause) ?? messageOf(error.cause)})`;
    }
    return `${typeof code === 'number' && code > 0 ? `HTTP ${code}, ` : ''}${messageOf(error)}`;
  }

  private explain(error: unknown, what: string): BatonError {
    const cause = redact(this.causeOf(error), this.launch).slice(0, 1000);
    const output = this.ended && this.lastLines.length > 0 ? `\nIts last output:\n${this.lastLines.join('\n')}` : '';
    return new BatonError('tool', `MCP server "${this.launch.name}" ${what}: ${cause}.${output}`);
  }
}
