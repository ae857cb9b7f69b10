import { readFileSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parseEnv } from 'node:util';
import {
  findNodeAtLocation,
  getNodeValue,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from 'jsonc-parser';
import * as z from 'zod';
import { messageOf, systemCode } from '../../core/baton-error';
import type { Problem } from '../../core/definitions';
import { t } from '../../core/l10n';
import type { Root } from '../../core/workspace';
import { decodeText } from '../../checkout/encoding';
import { Source } from '../../definitions/source';
import { environmentValue, type Place, substitute, variablesIn } from './variables';

const FILES = ['.vscode/mcp.json', '.mcp.json'];
const MAX_FILE_BYTES = 2 ** 20;
const UNSUPPORTED = ['dev', 'sandbox', 'sandboxEnabled', 'headersHelper'];

const Text = z.union([z.string(), z.number(), z.boolean()]).transform(String);

/** For an authorization server that lets no client register itself. */
const OAuthClient = z.object({ clientId: z.string().optional(), callbackPort: z.int().min(1).max(65_535).optional() });
export type OAuthClient = z.infer<typeof OAuthClient>;

const Entry = z.object({
  type: z.string().optional(),
  command: z.string().min(1).optional(),
  args: z.array(Text).default([]),
  cwd: z.string().optional(),
  env: z.record(z.string(), Text.nullable()).default({}),
  envFile: z.string().optional(),
  url: z.string().min(1).optional(),
  headers: z.record(z.string(), Text).default({}),
  oauth: OAuthClient.optional(),
  disabled: z.boolean().optional(),
});
type Entry = z.infer<typeof Entry>;

const Input = z.object({
  id: z.string(),
  description: z.string().optional(),
  default: Text.optional(),
  password: z.boolean().optional(),
  options: z.array(z.union([z.string(), z.object({ value: z.string() }).transform(({ value }) => value)])).optional(),
});
type Input = z.infer<typeof Input>;

export type Target =
  | { kind: 'stdio'; command: string; args: string[]; cwd: string; env: Record<string, string | null> }
  | { kind: 'http' | 'sse'; url: string; headers: Record<string, string>; oauth?: OAuthClient };

export interface ServerDefinition extends Place {
  name: string;
  /** As written, with its variables. */
  target: Target;
  /** What `envFile` held when the definition was read. */
  fileEnv: Record<string, string>;
  inputs: Input[];
}

export function textsOf(target: Target): string[] {
  if (target.kind !== 'stdio') return [target.url, ...Object.values(target.headers)];
  return [target.command, ...target.args, target.cwd, ...Object.values(target.env).map((value) => value ?? '')];
}

function readSmallText(file: string): string {
  const stats = statSync(file);
  const text = stats.isFile() && stats.size <= MAX_FILE_BYTES ? decodeText(readFileSync(file))?.text : undefined;
  if (text === undefined) throw new Error(t('It is not a text file of 1 MB or less.'));
  return text;
}

function targetOf({ type, command, args, cwd = '.', env, url, headers, oauth }: Entry): Target {
  const kind = type?.toLowerCase().replace(/^streamable[-_]?http$/, 'http');
  if (kind === undefined && command && url) throw new Error(t('It has both "command" and "url". Remove one.'));
  if ((kind ?? 'stdio') === 'stdio' && command) return { kind: 'stdio', command, args, cwd, env };
  if (url && (kind === undefined || kind === 'http' || kind === 'sse')) {
    if (!/^(?:https?:\/\/|\$\{)/i.test(url)) throw new Error(t('Its "url" must start with http:// or https://.'));
    return { kind: kind ?? 'http', url, headers, ...(oauth && { oauth }) };
  }
  throw new Error(t('It needs a "command" (type "stdio") or a "url" (type "http" or "sse").'));
}

function readEnvFile(written: string, place: Place): Record<string, string> {
  const path = substitute(written, place, (variable, text) => {
    if (variable.kind === 'fixed') return variable.value;
    return (variable.kind === 'env' ? environmentValue(variable) : undefined) ?? text;
  });
  try {
    return parseEnv(readSmallText(resolve(place.root.path, path))) as Record<string, string>;
  } catch (error) {
    throw new Error(t('Its "envFile" {0} cannot be read ({1}).', written, systemCode(error) ?? messageOf(error)));
  }
}

function definitionOf(name: string, value: unknown, place: Place, inputs: Input[]): ServerDefinition | undefined {
  const parsed = Entry.safeParse(value);
  if (!parsed.success) {
    throw new Error(
      parsed.error.issues.map(({ path, message }) => [...path, ` ${message}`].join(':').trim()).join('; '),
    );
  }
  if (parsed.data.disabled) return undefined;
  const target = targetOf(parsed.data);
  const variables = variablesIn(textsOf(target), place);
  const unknown = variables.find(({ variable }) => variable.kind === 'unknown');
  if (unknown) throw new Error(t('The variable {0} is not supported. Write its value out.', unknown.written));
  const ids = new Set(variables.flatMap(({ variable }) => (variable.kind === 'input' ? [variable.id] : [])));
  const { envFile } = parsed.data;
  return {
    name,
    ...place,
    target,
    fileEnv: envFile && target.kind === 'stdio' ? readEnvFile(envFile, place) : {},
    inputs: [...ids].map((id) => inputs.find((input) => input.id === id) ?? { id }),
  };
}

function readFile(file: string, place: Place, servers: ServerDefinition[], problems: Problem[]): void {
  let source = new Source(file, '');
  const report = (
    at: Pick<Node, 'offset' | 'length'> | undefined,
    severity: Problem['severity'],
    message: string,
  ): void => {
    const { offset = 0, length = 0 } = at ?? {};
    problems.push(source.finding({ from: offset, to: offset + length }, severity, message));
  };

  const errors: ParseError[] = [];
  let tree: Node | undefined;
  try {
    source = new Source(file, readSmallText(file));
    tree = parseTree(source.text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  } catch (error) {
    const absent = systemCode(error) === 'ENOENT' || systemCode(error) === 'ENOTDIR';
    return absent ? undefined : report(undefined, 'error', t('This file cannot be read: {0}', messageOf(error)));
  }
  // What a parser salvages from a broken file may not be the command that was meant.
  if (errors[0])
    return report(
      errors[0],
      'error',
      t('This is not valid JSON ({0}), so its MCP servers are not used.', printParseErrorCode(errors[0].error)),
    );
  if (!tree) return;

  const root = tree;
  const inputs = (findNodeAtLocation(root, ['inputs'])?.children ?? []).flatMap(
    (node) => Input.safeParse(getNodeValue(node)).data ?? [],
  );
  const lists = ['servers', 'mcpServers'].flatMap((key) => findNodeAtLocation(root, [key]) ?? []);
  if (lists.some((list) => list.type !== 'object') || (lists.length === 0 && root.children?.length !== 0)) {
    report(lists[0], 'warning', t('MCP servers go by name in an object under "servers" or "mcpServers".'));
  }
  for (const property of lists.flatMap((list) => (list.type === 'object' ? (list.children ?? []) : []))) {
    const [key, value] = property.children ?? [];
    if (!key || !value) continue;
    const name = String(key.value);
    try {
      const server = definitionOf(name, getNodeValue(value), place, inputs);
      const earlier = servers.find((each) => each.name === name);
      if (server && !earlier) servers.push(server);
      else if (server && JSON.stringify(server.target) !== JSON.stringify(earlier?.target)) {
        report(key, 'warning', t('There is already an MCP server "{0}", so this one is not used. Rename it.', name));
      }
      const ignored = UNSUPPORTED.filter((field) => findNodeAtLocation(value, [field]));
      if (ignored.length > 0)
        report(key, 'warning', t('MCP server "{0}": Baton ignores {1}.', name, ignored.join(', ')));
    } catch (error) {
      report(key, 'error', t('MCP server "{0}" is not used. {1}', name, messageOf(error)));
    }
  }
}

/** What is wrong with one MCP file, wherever it lies. */
export function problemsInFile(file: string, roots: readonly Root[]): Problem[] {
  const problems: Problem[] = [];
  const [root] = roots;
  if (root) readFile(file, { root, roots }, [], problems);
  return problems;
}

/** One broken entry or file never hides the others. */
export function readServers(roots: readonly Root[]): { servers: ServerDefinition[]; problems: Problem[] } {
  const servers: ServerDefinition[] = [];
  const problems: Problem[] = [];
  for (const root of roots) {
    for (const file of FILES) readFile(join(root.path, file), { root, roots }, servers, problems);
  }
  return { servers, problems };
}
