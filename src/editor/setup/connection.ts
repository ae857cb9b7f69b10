import type { Endpoint, Settings } from '../../core/definitions';
import type { Models } from '../../core/model';
import { createModels } from '../../models/models';
import { createKeys } from '../keys';
import { createEditorModels } from '../language-models';
import type { Session } from '../session';
import { userSettings } from './user-settings';

const LIST_TIMEOUT_MS = 15_000;

/** A provider as the user has just typed it, before any of it is stored. */
export interface Draft {
  provider: string;
  endpoint?: Endpoint;
  key?: string;
  local?: boolean;
}

/** With a folder open, its `local_only` binds set-up too. */
export async function currentSettings(session: Session): Promise<Settings> {
  const engine = await session.engine().catch(() => undefined);
  return engine?.settings() ?? userSettings();
}

export async function currentModels(session: Session): Promise<Models> {
  const settings = await currentSettings(session);
  return createModels({
    settings: () => settings,
    keys: createKeys(session.extension),
    editorModels: createEditorModels(),
  });
}

export function listSignal(signal?: AbortSignal): AbortSignal {
  const timeout = AbortSignal.timeout(LIST_TIMEOUT_MS);
  return signal ? AbortSignal.any([signal, timeout]) : timeout;
}

/** The draft's live model list, which proves its address and key. No stored key goes along. */
export async function tryDraft(session: Session, draft: Draft, signal?: AbortSignal): Promise<string[]> {
  const { provider, endpoint, key, local } = draft;
  const stored = await currentSettings(session);
  const settings: Settings = {
    ...stored,
    endpoints: endpoint ? { ...stored.endpoints, [provider]: endpoint } : stored.endpoints,
    local: local === undefined ? stored.local : local ? [provider] : [],
  };
  const keys = {
    get: (asked: string) => Promise.resolve(asked === provider ? key : undefined),
    all: () => Promise.resolve(key ? [key] : []),
  };
  return createModels({ settings: () => settings, keys }).list(provider, listSignal(signal));
}
