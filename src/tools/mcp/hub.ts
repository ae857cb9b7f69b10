import type { CallToolResult } from '@modelcontextprotocol/sdk/types.js';
import { unlessAborted } from '../../core/abort';
import { BatonError } from '../../core/baton-error';
import type { Problem } from '../../core/definitions';
import type { Root } from '../../core/workspace';
import { readServers, type ServerDefinition } from './config';
import { CALL_MS, Connection } from './connection';
import { detailOf, hashOf } from './consent';
import { type Launch, type LaunchOptions, prepareLaunch } from './launch';
import { resourceText, toolText } from './results';

const MAX_LISTED = 1000;
const MAX_PAGES = 100;
const MAX_DESCRIPTION_CHARS = 4000;

interface McpServer {
  name: string;
  /** The exact command or URL, with its folder and the names of its variables or headers, as shown for consent. */
  detail: string;
  /** Of all that decides what runs. */
  hash: string;
}

export interface McpTool {
  name: string;
  description: string;
  inputSchema: Record<string, unknown>;
}

/** All but the first two start the server, so they need the user's consent. An abort fails with the signal's reason. */
export interface McpHub {
  /** Reads the files anew. What starts afterwards is what this listed, whatever the files say by then. */
  servers(): McpServer[];
  problems(): Problem[];
  tools(server: string, signal: AbortSignal): Promise<McpTool[]>;
  call(
    server: string,
    tool: string,
    args: Record<string, unknown>,
    signal: AbortSignal,
  ): Promise<{ text: string; isError: boolean }>;
  resources(server: string, signal: AbortSignal): Promise<{ uri: string; name: string }[]>;
  read(server: string, uri: string, signal: AbortSignal): Promise<string>;
  /** Ends every server. A later call starts one again. */
  close(): Promise<void>;
}

interface HubOptions extends LaunchOptions {
  roots: readonly Root[];
  /** How long a call may stay silent. */
  timeoutMs?: number;
}

/** A server that is starting or running. */
interface Slot {
  hash: string;
  ready: Promise<Connection>;
  launch?: Launch;
  connection?: Connection;
}

async function allPages<Item>(
  page: (cursor: string | undefined) => Promise<[Item[], string | undefined]>,
): Promise<Item[]> {
  let [items, cursor] = await page(undefined);
  for (let pages = 1; cursor && pages < MAX_PAGES && items.length < MAX_LISTED; pages++) {
    const [more, next] = await page(cursor);
    [items, cursor] = [items.concat(more), next];
  }
  return items.slice(0, MAX_LISTED);
}

export function createMcpHub(options: HubOptions): McpHub {
  const slots = new Map<string, Slot>();
  const closing = new Set<Promise<void>>();
  let listed: ServerDefinition[] | undefined;

  function retire(name: string): void {
    const ending = slots.get(name)?.connection?.close();
    slots.delete(name);
    if (!ending) return;
    closing.add(ending);
    void ending.finally(() => closing.delete(ending));
  }

  /** `known`: what a server that crashed was started with, so that its inputs are not asked for again. */
  function start(server: ServerDefinition, hash: string, known: Launch | undefined): Slot {
    const slot: Slot = {
      hash,
      ready: Promise.all([import('./mcp-sdk.vendor'), known ?? prepareLaunch(server, options)]).then(
        async ([sdk, launch]) => {
          if (slots.get(server.name) !== slot) throw new BatonError('tool', `MCP server "${server.name}" was stopped.`);
          slot.connection = new Connection(sdk, launch, options.log, options.timeoutMs ?? CALL_MS);
          await slot.connection.start();
          slot.launch = launch;
          return slot.connection;
        },
      ),
    };
    slot.ready.catch(() => slots.get(server.name) === slot && retire(server.name));
    return slot;
  }

  async function connected(name: string, signal: AbortSignal): Promise<Connection> {
    signal.throwIfAborted();
    listed ??= readServers(options.roots).servers;
    const server = listed.find((each) => each.name === name);
    if (!server) {
      const names = listed.map((each) => each.name).join(', ') || 'none';
      throw new BatonError('tool', `There is no MCP server "${name}". In .vscode/mcp.json and .mcp.json: ${names}.`);
    }
    const hash = hashOf(server);
    let slot = slots.get(name);
    if (slot?.hash !== hash || (slot.launch && slot.connection?.ended)) {
      retire(name);
      slot = start(server, hash, slot?.hash === hash ? slot.launch : undefined);
      slots.set(name, slot);
    }
    return unlessAborted(slot.ready, signal);
  }

  return {
    servers() {
      listed = readServers(options.roots).servers;
      return listed.map((server) => ({
        name: server.name,
        detail: detailOf(server),
        hash: hashOf(server),
      }));
    },

    problems: () => readServers(options.roots).problems,

    async tools(server, signal) {
      const tools = await (await connected(server, signal)).request(signal, (client, limits) =>
        allPages(async (cursor) => {
          const page = client.getServerCapabilities()?.tools && (await client.listTools({ cursor }, limits));
          return [page?.tools ?? [], page?.nextCursor];
        }),
      );
      return tools.map(({ name, description = '', inputSchema }) => ({
        name,
        description: description.slice(0, MAX_DESCRIPTION_CHARS),
        inputSchema,
      }));
    },

    async call(server, name, args, signal) {
      const result = (await (
        await connected(server, signal)
      ).request(signal, (client, limits) =>
        client.callTool({ name, arguments: args }, undefined, limits),
      )) as CallToolResult;
      return { text: toolText(result), isError: result.isError === true };
    },

    async resources(server, signal) {
      const resources = await (await connected(server, signal)).request(signal, (client, limits) =>
        allPages(async (cursor) => {
          const page = client.getServerCapabilities()?.resources && (await client.listResources({ cursor }, limits));
          return [page?.resources ?? [], page?.nextCursor];
        }),
      );
      return resources.map(({ uri, name }) => ({ uri, name }));
    },

    async read(server, uri, signal) {
      const connection = await connected(server, signal);
      return resourceText(await connection.request(signal, (client, limits) => client.readResource({ uri }, limits)));
    },

    async close() {
      for (const name of slots.keys()) retire(name);
      await Promise.all(closing);
    },
  };
}
