import * as vscode from 'vscode';
import { failureOf } from '../../core/baton-error';
import type { Catalog, Chain } from '../../core/definitions';
import { resolveChain } from '../../definitions/chains';
import type { Session } from '../../editor/session';
import { localDescription } from '../../language/preset-descriptions';
import type { Setup } from './protocol';

/** The chain's own agents, then those that they delegate to. */
function agentsOf(chain: Chain, catalog: Catalog): string[] {
  const names = new Set(Object.values(chain.steps).map((step) => step.agent));
  for (const name of names) {
    for (const delegate of catalog.agents.get(name)?.delegates ?? []) {
      if (catalog.agents.has(delegate)) names.add(delegate);
    }
  }
  return [...names];
}

/** What the next message would run on. */
export async function readSetup(session: Session): Promise<Setup> {
  const state = session.run?.state;
  const setup: Setup = {
    folder: Boolean(vscode.workspace.workspaceFolders?.length),
    trusted: vscode.workspace.isTrusted,
    chain: state?.main.chain.name ?? session.chain,
    description: '',
    agents: [],
    buttons: {},
    localOnly: false,
  };
  if (!setup.folder) return setup;
  try {
    const engine = await session.engine();
    const catalog = engine.catalog();
    setup.localOnly = engine.settings().localOnly;
    const chain = state?.main.chain ?? resolveChain(catalog, session.chain);
    setup.description = localDescription(chain.description);
    setup.buttons = Object.fromEntries([...catalog.agents.values()].map(({ name, buttons }) => [name, buttons]));
    setup.agents = await Promise.all(
      agentsOf(chain, catalog).map(async (name) => ({
        name,
        model: await engine.modelFor(name, state?.models),
      })),
    );
  } catch (error) {
    setup.problem = failureOf(error);
  }
  return setup;
}
