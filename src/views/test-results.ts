import { posix } from 'node:path';
import * as vscode from 'vscode';
import { BatonError } from '../core/baton-error';
import type { Run } from '../core/engine';
import { headline } from '../core/headline';
import { t } from '../core/l10n';
import { currentVerdict } from '../core/state-facts';
import type { TestResult } from '../core/test-report';
import type { TestSummary, Verdict } from '../core/verdict';
import type { Workspace } from '../core/workspace';
import { registerCommands, shownRun } from '../editor/commands/command';
import { logError } from '../editor/log';
import { uriOf } from '../editor/paths';
import type { Session } from '../editor/session';
import { tickStep } from '../editor/walkthrough';

/** Tests that the verdict names are always listed. Of those that passed both before and after, this many are. */
const MAX_UNCHANGED_TESTS = 1000;

/** By test name. */
function remarksOf({ fixed, broken, still_failing, flaky, doubtful = [] }: TestSummary): Map<string, string> {
  const lists: [string[], string][] = [
    [fixed, t('failed before, passes now')],
    [broken, t('broken by this change')],
    [still_failing, t('failed before the change too')],
    [doubtful, t('may have passed before')],
    [flaky, t('flaky')],
  ];
  return new Map(lists.flatMap(([names, remark]) => names.map((name) => [name, remark] as const)));
}

/** Some runners report no line, and then the test's title is looked up in its file. */
async function locate(workspace: Workspace, { file, line, title }: TestResult): Promise<vscode.Location | undefined> {
  if (file === undefined) return undefined;
  try {
    const found = workspace.locate(file);
    if (found.kind !== 'file') return undefined;
    const text = line === undefined ? (await workspace.readText(found)).text : '';
    const index = line === undefined ? text.slice(0, Math.max(0, text.indexOf(title))).split('\n').length : line;
    return new vscode.Location(uriOf(workspace, file), new vscode.Position(index - 1, 0));
  } catch (error) {
    // The file is outside the workspace, or is not text.
    if (error instanceof BatonError) return undefined;
    throw error;
  }
}

async function publish(
  controller: vscode.TestController,
  run: Run,
  verdict: Verdict,
  account: TestSummary,
): Promise<void> {
  const remarks = remarksOf(account);
  const all = run.testResults();
  const unchanged = all.filter(({ name }) => !remarks.has(name)).slice(0, MAX_UNCHANGED_TESTS);
  const files = new Map<string, vscode.TestItem>();
  const results: { test: TestResult; item: vscode.TestItem; location?: vscode.Location }[] = [];
  for (const test of [...all.filter(({ name }) => remarks.has(name)), ...unchanged]) {
    const { name, file = '' } = test;
    const location = await locate(run.checkout(), test);
    const parent =
      files.get(file) ?? controller.createTestItem(`/${file}`, posix.basename(file) || t('Tests'), location?.uri);
    files.set(file, parent);
    const label = name.startsWith(`${file} > `) ? name.slice(`${file} > `.length) : name;
    const item = controller.createTestItem(encodeURIComponent(name), label, location?.uri);
    item.range = location?.range;
    item.description = remarks.get(name);
    parent.children.add(item);
    results.push({ test, item, location });
  }
  controller.items.replace([...files.values()]);

  // The last argument keeps the panel closed: the user may be working on something else.
  const request = new vscode.TestRunRequest(undefined, undefined, undefined, false, true);
  const testRun = controller.createTestRun(request, t('Baton: {0}', run.state.title), false);
  testRun.appendOutput(`${headline(verdict)}\r\n`);
  for (const { test, item, location } of results) {
    const remark = remarks.get(test.name);
    if (remark) testRun.appendOutput(`${stripControls(test.name)}: ${remark}\r\n`, undefined, item);
    if (test.status === 'skipped') testRun.skipped(item);
    else if (test.status === 'passed') testRun.passed(item);
    else testRun.failed(item, Object.assign(new vscode.TestMessage(test.message ?? remark ?? ''), { location }));
  }
  testRun.end();
}

/** The output is shown in a terminal, which would obey them. */
const stripControls = (text: string): string => text.replace(/\p{Cc}/gu, ' ');

/** Reports the tests of the open run's verdict to VS Code's own Test Results and Test Explorer. */
export function registerTestResults(session: Session): vscode.Disposable {
  // Created with the first verdict, because a controller adds the Testing view to the activity bar.
  let controller: vscode.TestController | undefined;
  let published: Verdict | undefined;
  let publishing = Promise.resolve();

  async function update(): Promise<void> {
    const { run } = session;
    const verdict = run && currentVerdict(run.state);
    if (verdict === published) return;
    published = verdict;
    if (!run || !verdict?.tests) return controller?.invalidateTestResults();
    controller ??= vscode.tests.createTestController('baton', 'Baton');
    await publish(controller, run, verdict, verdict.tests);
  }
  const queueUpdate = (): Promise<void> =>
    (publishing = publishing.then(update).catch((error: unknown) => logError(session, error)));

  async function showTestResults(): Promise<void> {
    await queueUpdate();
    tickStep(session, 'review');
    await vscode.commands.executeCommand('testing.showMostRecentOutput');
  }

  async function openTest(_: Session, name: unknown): Promise<void> {
    const run = await shownRun(session);
    const test = run.testResults().find((each) => each.name === name);
    const location = test && (await locate(run.checkout(), test));
    if (!location) return showTestResults();
    await vscode.window.showTextDocument(location.uri, { selection: location.range });
  }

  return vscode.Disposable.from(
    { dispose: () => controller?.dispose() },
    session.onDidShowRun(queueUpdate),
    session.onEvent(({ type }) => ['verdict', 'files_compared', 'reverted', 'redone'].includes(type) && queueUpdate()),
    registerCommands(session, { openTest, showTestResults }),
  );
}
