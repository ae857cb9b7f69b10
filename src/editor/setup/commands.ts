import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as vscode from 'vscode';
import { batonHome } from '../../checkout/home';
import { batched } from '../batched';
import { fieldsOf, registerCommands, textOf } from '../commands/command';
import { logError } from '../log';
import type { Session } from '../session';
import { tickStep } from '../walkthrough';

/** This runs in every window at start-up, so the parsers load only if there is a file to parse. */
async function hasModel(): Promise<boolean> {
  const chosen = vscode.workspace.getConfiguration('baton').inspect<object>('models')?.globalValue;
  if (Object.keys(chosen ?? {}).length > 0) return true;
  if (!['config.yaml', 'config.yml'].some((name) => existsSync(join(batonHome(), name)))) return false;
  return Object.keys((await import('./user-settings')).userSettings().models).length > 0;
}

export function registerSetup(session: Session): vscode.Disposable {
  let mayOfferOllama = true;

  async function review(): Promise<void> {
    const ready = await hasModel();
    await vscode.commands.executeCommand('setContext', 'baton.hasModel', ready);
    if (ready) tickStep(session, 'models');
    if (ready || !mayOfferOllama || !session.inUse) return;
    mayOfferOllama = false;
    await (await import('./ollama')).offerRunningOllama(session);
  }
  const update = batched(50, () => void review().catch((error: unknown) => logError(session, error)));
  update.request();

  /** Someone who is already setting up models is not also offered Ollama. */
  const step =
    (action: (argument: unknown) => Promise<void>) =>
    (_: Session, argument: unknown): Promise<void> => {
      mayOfferOllama = false;
      return action(argument).finally(() => session.notifyChange());
    };

  return vscode.Disposable.from(
    update,
    session.onDidChange(update.request),
    registerCommands(session, {
      setUpModels: step(async (agent) => (await import('./providers')).setUpModels(session, textOf(agent))),
      setKey: step(async (provider) => (await import('./key-entry')).setKey(session, textOf(provider))),
      removeKey: step(async () => (await import('./key-entry')).removeKey(session)),
      pickModel: step(async (agent) =>
        (await import('./pickers')).pickModel(session, textOf(agent) ?? fieldsOf(agent).agent),
      ),
      chooseImplementers: step(async () => (await import('./implementers')).chooseImplementers(session)),
      pullModel: step(async () => (await import('./ollama')).pullOllamaModel(session)),
      testModels: step(async () => (await import('./test-models')).testModels(session)),
      updatePrices: step(async () => (await import('./prices')).updatePrices(session)),
      signOutOfMcp: async () => (await import('../mcp-sign-in')).signOutOfMcp(session.extension),
      toggleLocalOnly: step(async () => (await import('./local-only')).toggleLocalOnly(session)),
    }),
  );
}
