import { batonHome } from '../../checkout/home';
import { withTimeLimit } from '../../core/abort';
import type { Endpoint, Settings } from '../../core/definitions';
import type { ListedModel, Models } from '../../core/model';
import { createModels } from '../../models/models';
import { createKeys } from '../keys';
import { createEditorModels } from '../language-models';
import type { Session } from '../session';
import { userSettings } from './user-settings';

const LIST_TIMEOUT_MS = 15_000;

/** A provider as the user has just typed it, before any of it is stored. */
export interface TypedProvider {
  provider: string;
  endpoint?: Endpoint;
  key?: string;
  local?: boolean;
  /** Anthropic's workspace ID. */
  workspace?: string;
}

/** With a folder open, its `local_only` applies to set-up too. */
export async function currentSettings(session: Session): Promise<Settings> {
  const engine = await session.engine().catch(() => undefined);
  return engine?.settings() ?? userSettings();
}

export async function currentModels(session: Session): Promise<Models> {
  const settings = await currentSettings(session);
  return createModels({
    settings: () => settings,
    keys: createKeys(session.extension),
    home: batonHome(),
    editorModels: createEditorModels(),
  });
}

export function listSignal(signal?: AbortSignal): AbortSignal {
  return signal ? withTimeLimit(signal, LIST_TIMEOUT_MS) : AbortSignal.timeout(LIST_TIMEOUT_MS);
}

/** Asks the provider for its models, which tests its address. No stored key goes along. */
export async function listModels(session: Session, typed: TypedProvider, signal?: AbortSignal): Promise<ListedModel[]> {
  const { provider, endpoint, key, local, workspace } = typed;
  const stored = await currentSettings(session);
  const settings: Settings = {
    ...stored,
    anthropicWorkspace: workspace,
    endpoints: endpoint ? { ...stored.endpoints, [provider]: endpoint } : stored.endpoints,
    local: local === undefined ? stored.local : local ? [provider] : [],
  };
  const keys = {
    get: (asked: string) => Promise.resolve(asked === provider ? key : undefined),
    all: () => Promise.resolve(key ? [key] : []),
  };
  return createModels({ settings: () => settings, keys }).listDetails(provider, listSignal(signal));
}

/** A list that answers without the key says nothing about the key. */
export function isListPublic(session: Session, typed: TypedProvider, signal?: AbortSignal): Promise<boolean> {
  return listModels(session, { ...typed, key: undefined }, signal).then(
    () => true,
    () => false,
  );
}
