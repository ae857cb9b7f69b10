import { existsSync } from 'node:fs';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { setTimeout as delay } from 'node:timers/promises';
import type { Client } from '@modelcontextprotocol/sdk/client/index.js';
import type { OAuthClientProvider } from '@modelcontextprotocol/sdk/client/auth.js';
import type { RequestOptions } from '@modelcontextprotocol/sdk/shared/protocol.js';
import type { FetchLike, Transport } from '@modelcontextprotocol/sdk/shared/transport.js';
import { BatonError, messageOf, systemCode } from '../../core/baton-error';
import { endProcess, processIdentity } from '../../commands/process';
import { endOnWindows } from '../../commands/process-tree';
import { startingFolder } from '../../commands/start-folder';
import type { SignIns } from '../../core/host';
import { boundedFetch, MAX_MESSAGE_BYTES } from './bounded-fetch';
import { type HttpLaunch, type Launch, redact } from './launch';
import type * as Sdk from './mcp-sdk.vendor';
import { type Challenge, SignIn } from './sign-in';

/** Long enough for `npx` to download a server. */
const START_MS = 120_000;
/** How long a call may be silent. A server that reports progress gets up to five times as long in all. */
export const CALL_MS = 120_000;
const EXIT_GRACE_MS = 1000;
const LAST_LINES = 10;
const MAX_LOGGED_LINES = 1000;

/** The SDK's own time limit does not cover opening an event stream. */
async function inTime(starting: Promise<void>): Promise<void> {
  const timer = new AbortController();
  const late = delay(START_MS, undefined, { signal: timer.signal, ref: false }).then(() => {
    throw new Error(`it did not start within ${START_MS / 1000} seconds`);
  });
  await Promise.race([starting, late]).finally(() => timer.abort());
}

/** One running server. Once it has ended it stays so, and the hub makes another. */
export class Connection {
  ended = false;
  private client?: Client;
  private transport?: Transport;
  private child?: { pid: number; identity: string; began: number };
  private closing?: Promise<void>;
  private tooLarge = false;
  private challenge?: Challenge;
  private readonly closed = new AbortController();
  private readonly lastLines: string[] = [];

  constructor(
    private readonly sdk: typeof Sdk,
    readonly launch: Launch,
    private readonly log: (message: string) => void,
    private readonly callMs: number,
    private readonly signIns: SignIns | undefined,
  ) {}

  async start(): Promise<void> {
    try {
      await (this.launch.kind === 'stdio' ? inTime(this.spawn(this.launch)) : this.connectAndSignIn(this.launch));
    } catch (error) {
      await this.close();
      throw this.explain(error, 'could not start');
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
      // After a lost connection, session or sign-in, the next call makes a new connection.
      if (this.launch.kind !== 'stdio' && !(error instanceof this.sdk.McpError)) void this.close();
      throw failure;
    } finally {
      signal.removeEventListener('abort', abort);
    }
  }

  close(): Promise<void> {
    this.ended = true;
    this.closed.abort();
    // Deferred, as closing a transport calls back into here.
    return (this.closing ??= Promise.resolve().then(() => this.shutDown()));
  }

  private async shutDown(): Promise<void> {
    const { transport, child } = this;
    // The id of a process that ended some time ago may since have been the parent of someone else's.
    const wasRunning = child && processIdentity(child.pid) !== undefined;
    const briefly = (work: Promise<unknown> | undefined): Promise<unknown> =>
      Promise.race([work?.catch(() => undefined), delay(EXIT_GRACE_MS, undefined, { ref: false })]);
    if (transport instanceof this.sdk.StreamableHTTPClientTransport) await briefly(transport.terminateSession());
    await briefly(transport?.close());
    // The SDK signals only the process that it started, which is often a wrapper such as npx.
    this.kill();
    process.off('exit', this.kill);
    if (wasRunning) await endOnWindows(child.pid, child.identity, child.began);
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
      cwd: startingFolder(cwd),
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
    const began = Date.now();
    const connecting = this.connect(transport);
    const identity = transport.pid === null ? undefined : processIdentity(transport.pid);
    if (transport.pid !== null && identity !== undefined) {
      this.child = { pid: transport.pid, identity, began };
      process.on('exit', this.kill);
    }
    await connecting;
  }

  private async connectAndSignIn(launch: HttpLaunch): Promise<void> {
    const bounded = boundedFetch(() => {
      this.tooLarge = true;
      void this.close();
    });
    // The SDK also uses this for the authorization server, which must not get the MCP server's headers.
    const fetch: FetchLike = async (url, init) => {
      if (new URL(url).origin !== launch.url.origin) return bounded(url, init);
      const headers = new Headers(init?.headers);
      const own = Object.entries(launch.headers).filter(([name]) => !headers.has(name));
      for (const [name, value] of own) headers.set(name, value);
      const response = await bounded(url, { ...init, headers, ...(own.length > 0 && { redirect: 'manual' }) });
      if (response.status === 401) this.challenge = this.sdk.extractWWWAuthenticateParams(response);
      return response;
    };
    const hasToken = Object.keys(launch.headers).some((name) => name.toLowerCase() === 'authorization');
    const signIn = this.signIns && !hasToken ? new SignIn(this.sdk, launch, this.signIns) : undefined;
    const attempt = async (): Promise<void> =>
      inTime(this.connectOverHttp(launch, fetch, await signIn?.storedProvider()));
    try {
      await attempt();
    } catch (error) {
      if (!signIn || !this.challenge) throw error;
      await this.transport?.close();
      await signIn.signIn(this.challenge, fetch, this.closed.signal).catch((cause: unknown) => {
        throw new Error(
          `it answered 401, and signing in failed: ${messageOf(cause)}. It needs a sign-in, or a token in "headers"`,
        );
      });
      await attempt();
    }
  }

  private async connectOverHttp(
    { kind, url }: HttpLaunch,
    fetch: FetchLike,
    authProvider?: OAuthClientProvider,
  ): Promise<void> {
    const options = { fetch, authProvider };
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
    if (this.client && error instanceof sdk.UnauthorizedError)
      return 'its sign-in has expired. The next call asks the user to sign in again';
    if (code === 401 || code === 403 || error instanceof sdk.UnauthorizedError)
      return `it answered ${code === 403 ? 403 : 401}. It needs a sign-in, from the editor or a terminal, or a valid token in "headers"`;
    if (error instanceof Error && 'issues' in error) return 'its reply does not follow the MCP specification';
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
