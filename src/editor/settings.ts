import pLimit from 'p-limit';
import * as vscode from 'vscode';
import * as z from 'zod';
import { BatonError } from '../core/baton-error';
import { Limits, type Settings, WireFormat } from '../core/definitions';
import { t } from '../core/l10n';
import { userValue } from './user-values';

const Words = z.array(z.string().trim()).transform((words) => words.filter(Boolean));
const Dollars = z.number().nonnegative();

const Endpoint = z.preprocess(
  (value) => (typeof value === 'string' ? { url: value } : value),
  z.strictObject({
    url: z.string().trim().min(1),
    format: WireFormat.optional(),
    headers: z.record(z.string(), z.string()).optional(),
  }),
);

const Price = z
  .strictObject({ input: Dollars, output: Dollars, cache_read: Dollars.optional(), cache_write: Dollars.optional() })
  .transform(({ input, output, cache_read, cache_write }) => ({
    input,
    output,
    cacheRead: cache_read,
    cacheWrite: cache_write,
  }));

const EditorSettings = z
  .object({
    models: z.record(z.string(), z.string().trim().min(1)),
    escalate: Words,
    endpoints: z.record(z.string(), Endpoint),
    acp: z.record(z.string(), z.string().trim().min(1)),
    local: Words,
    allow: Words,
    allowNetwork: Words,
    hosts: Words,
    prices: z.record(z.string(), Price),
    private: Words,
    protect: Words,
    limits: Limits.partial().strict(),
    localOnly: z.boolean(),
    anthropicWorkspace: z.string().trim(),
    ollamaContext: z.number().int().positive(),
    commandTimeoutSeconds: z.number().positive().max(86_400),
    sandbox: z.boolean(),
    sandboxRead: Words,
  })
  .partial();

type SettingName = keyof typeof EditorSettings.shape;

/** The user's own `baton.*` settings. A bad one throws: skipping it could drop a privacy rule or a cost cap. */
export function readSettings(): Partial<Settings> {
  const values = EditorSettings.keyof().options.map((name) => [name, userValue(name)]);
  const parsed = EditorSettings.safeParse(Object.fromEntries(values.filter(([, value]) => value !== undefined)));
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  const setting = ['baton', ...(issue?.path ?? [])].join('.');
  throw new BatonError(
    'bad_file',
    t('The setting {0} is not valid ({1}). Correct it in your user settings.', setting, issue?.message ?? ''),
  );
}

const inTurn = pLimit(1);

/** Writes are queued, so that each starts from the result of the one before. */
function change(name: SettingName, next: (current: unknown) => unknown): Promise<void> {
  return inTurn(() =>
    vscode.workspace.getConfiguration('baton').update(name, next(userValue(name)), vscode.ConfigurationTarget.Global),
  );
}

export function remember(list: 'allow' | 'allowNetwork' | 'hosts' | 'local', value: string): Promise<void> {
  return change(list, (current) => [...new Set([...Words.parse(current ?? []), value])]);
}

export function forget(list: 'local', value: string): Promise<void> {
  return change(list, (current) => {
    const rest = Words.parse(current ?? []).filter((word) => word !== value);
    return rest.length > 0 ? rest : undefined;
  });
}

/** Sets some entries and keeps the rest as the user wrote them. An undefined value removes its entry. */
export function setEntries(name: 'models' | 'endpoints' | 'prices', entries: Record<string, unknown>): Promise<void> {
  return change(name, (current) => {
    const merged = { ...z.record(z.string(), z.unknown()).parse(current ?? {}), ...entries };
    const kept = Object.entries(merged).filter(([, value]) => value !== undefined);
    return kept.length > 0 ? Object.fromEntries(kept) : undefined;
  });
}

export function setAnthropicWorkspace(id: string | undefined): Promise<void> {
  return change('anthropicWorkspace', () => id);
}

export function setEscalation(models: readonly string[]): Promise<void> {
  return change('escalate', () => (models.length > 0 ? models : undefined));
}

export function setLocalOnly(on: boolean): Promise<void> {
  return change('localOnly', () => on || undefined);
}
