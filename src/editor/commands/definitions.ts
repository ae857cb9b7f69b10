import { existsSync } from 'node:fs';
import * as vscode from 'vscode';
import { t } from '../../core/l10n';
import { localDescription } from '../../language/preset-descriptions';
import { uriOf } from '../paths';
import type { Session } from '../session';
import { focusChat, registerCommands } from './command';

const NAME = /^[\p{L}\p{N}][\p{L}\p{N}_-]{0,63}$/u;

async function pickChain(session: Session): Promise<void> {
  const { chains, agents } = (await session.engine()).catalog();
  const row = ({ name, description }: { name: string; description: string }): vscode.QuickPickItem => ({
    label: name,
    description: name === session.chain ? t('in use') : undefined,
    detail: localDescription(description),
  });
  const separator = (label: string): vscode.QuickPickItem => ({ label, kind: vscode.QuickPickItemKind.Separator });
  const alone = [...agents.values()].filter((agent) => !agent.hidden && !chains.has(agent.name));
  const picked = await vscode.window.showQuickPick(
    [separator(t('Chains')), ...[...chains.values()].map(row), separator(t('Agents')), ...alone.map(row)],
    { title: t('Start the next run with'), matchOnDetail: true },
  );
  if (!picked) return;
  session.chain = picked.label;
  if (session.run?.state.main.chain.name !== picked.label) session.show(undefined);
  await focusChat();
}

async function createFromTemplate(
  session: Session,
  title: string,
  fileFor: (name: string) => string,
  template: 'agentTemplate' | 'chainTemplate',
): Promise<void> {
  const { workspace } = await session.engine();
  const uriFor = (name: string): vscode.Uri => uriOf(workspace, workspace.inFirstRoot(fileFor(name)));
  const problem = (name: string): string | undefined => {
    if (!NAME.test(name)) return t('Use letters, digits, - and _ only.');
    if (name.toLowerCase() === 'human') return t('Chains use this name for a person. Choose another.');
    return existsSync(uriFor(name).fsPath) ? t('{0} already exists. Choose another name.', fileFor(name)) : undefined;
  };
  const typed = await vscode.window.showInputBox({ title, validateInput: (text) => problem(text.trim()) });
  const name = typed?.trim();
  if (!name) return;
  const templates = await import('../../definitions/templates');
  await vscode.workspace.fs.writeFile(uriFor(name), Buffer.from(templates[template](name)));
  session.notifyChange();
  await vscode.window.showTextDocument(uriFor(name), { preview: false });
}

export function registerDefinitionCommands(session: Session): vscode.Disposable {
  return registerCommands(session, {
    pickChain,
    newAgent: () =>
      createFromTemplate(session, t('Name of the new agent'), (name) => `.baton/agents/${name}.md`, 'agentTemplate'),
    newChain: () =>
      createFromTemplate(session, t('Name of the new chain'), (name) => `.baton/chains/${name}.yaml`, 'chainTemplate'),
  });
}
