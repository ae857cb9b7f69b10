// Verifying changes that anyone made, and taking a run's changes to a pull request.
import * as vscode from 'vscode';
import type { Engine, VerifyOptions } from '../../core/engine';
import { t } from '../../core/l10n';
import { offerToSave } from '../save-first';
import type { Session } from '../session';
import { confirm, focusChat, registerCommands, requireTrust, shownRun, withoutLinks } from './command';

async function verifyChanges(session: Session): Promise<void> {
  requireTrust();
  const engine = await session.engine();
  const base = await pickBase();
  const against = base === undefined ? undefined : await pickChecks(engine, base);
  if (!against || !(await offerToSave(engine.workspace))) return;
  const run = await engine.verify({ base, ...against });
  session.show(run);
  await focusChat();
  await run.resume();
}

async function pickBase(): Promise<string | undefined> {
  const uncommitted = { label: t('Uncommitted changes'), description: t('Compared with the last commit') };
  const branch = { label: t('This branch'), description: t('Compared with the branch that it is to be merged into') };
  const picked = await vscode.window.showQuickPick([uncommitted, branch], { title: t('Verify which changes?') });
  if (picked !== branch) return picked && 'HEAD';
  const typed = await vscode.window.showInputBox({ title: t('Compare with which branch or commit?'), value: 'main' });
  return typed?.trim() || undefined;
}

/** Choosing a plan lets its checks run, so each plan's row shows them. */
async function pickChecks(engine: Engine, base: string): Promise<VerifyOptions | undefined> {
  const [commands, plans] = await Promise.all([engine.testCommands(), engine.plansToVerify(base)]);
  const rows: (vscode.QuickPickItem & { options?: VerifyOptions })[] = [
    ...commands.map((command) => ({ label: withoutIcons(command), options: { checks: [command] } })),
    ...plans.map(({ path, plan }) => ({
      label: withoutIcons(plan.title),
      description: withoutIcons(path),
      detail: withoutIcons([...(plan.proof ?? []), ...plan.checks, ...(plan.needs ?? [])].join(' · ')),
      options: { plan: path },
    })),
    { label: t('Another command…') },
  ];
  const picked = await vscode.window.showQuickPick(rows, { title: t('Verify with which test command or plan?') });
  if (!picked || picked.options) return picked?.options;
  const typed = (await vscode.window.showInputBox({ title: t('The command that runs the tests') }))?.trim();
  return typed ? { checks: [typed] } : undefined;
}

/** In a list, `$(name)` would be drawn as an icon, and so hide part of a command. */
const withoutIcons = (text: string): string => text.replaceAll('$(', '\\$(');

async function commit(session: Session, argument: unknown): Promise<void> {
  requireTrust();
  const run = await shownRun(session, argument);
  const [here, fresh] = [t('Commit to the current branch'), t('Commit to a new branch…')];
  const picked = await vscode.window.showQuickPick([here, fresh], { title: t('Commit the changes of this run') });
  const typed = picked === fresh ? await vscode.window.showInputBox({ title: t('Name of the new branch') }) : undefined;
  const branch = typed?.trim() || undefined;
  if (!picked || (picked === fresh && !branch)) return;
  const hooks = await run.changedHooks();
  const question = t('The run changed files that git may run at a commit, with your full rights. Commit all the same?');
  if (hooks.length > 0 && !(await confirm(question, hooks.join('\n'), t('Commit')))) return;
  const commits = await vscode.window.withProgress(
    { location: vscode.ProgressLocation.Window, title: t('Committing') },
    () => run.commit({ branch, trustHooks: true }),
  );
  const lines = commits.flatMap(({ id, branch: on = 'HEAD', notes }) => [
    t('Committed {0} on {1}.', id.slice(0, 7), on),
    ...notes,
  ]);
  const copy = t('Copy pull request text');
  void vscode.window
    .showInformationMessage(withoutLinks(lines.join(' ')), ...(run.state.verdict ? [copy] : []))
    .then((chosen) => chosen && vscode.commands.executeCommand('baton.copyPullRequest', run.state.id));
}

async function copyPullRequest(session: Session, argument: unknown): Promise<void> {
  const run =
    typeof argument === 'string' ? (await session.engine()).open(argument) : await shownRun(session, argument);
  await vscode.env.clipboard.writeText(await run.pullRequestText());
  vscode.window.setStatusBarMessage(t('The pull request text is on the clipboard.'), 5000);
}

export function registerDeliveryCommands(session: Session): vscode.Disposable {
  return registerCommands(session, { verifyChanges, commit, copyPullRequest });
}
