import { statSync } from 'node:fs';
import * as vscode from 'vscode';
import { messageOf } from '../core/baton-error';
import type { Run } from '../core/engine';
import { changesLastUndone } from '../core/state-facts';
import { batched } from './batched';
import { logError } from './log';
import { pendingApproval } from './run-facts';
import { isWorkingElsewhere } from './run-status';
import type { Session } from './session';
import { forgetUserValues } from './user-values';

const SETTLE_MS = 1000;
const IRRELEVANT = /\/(?:\.git|\.baton|node_modules)\//;

/** Notices when the files are no longer those that a verdict judged, whoever changed them. */
function watchVerdicts(session: Session): vscode.Disposable {
  let comparing = Promise.resolve();
  let isQueued = false;
  const compare = async (): Promise<void> => {
    isQueued = false;
    // Nothing shows a verdict in a window where Baton has not been used.
    if (!session.inUse) return;
    const engine = await session.engine();
    const verdicts = (): string => JSON.stringify(engine.runs().map(({ verdict }) => verdict));
    const before = verdicts();
    await engine.refreshVerdicts();
    const { run } = session;
    if (run && (run.state.verdict?.outdated || changesLastUndone(run.state).length > 0)) await run.refreshVerdict();
    if (verdicts() !== before) session.notifyChange();
  };
  const refresh = batched(SETTLE_MS, () => {
    if (!isQueued) comparing = comparing.then(compare).catch((error: unknown) => logError(session, error));
    isQueued = true;
  });
  const changed = ({ path, scheme }: vscode.Uri): void => {
    if (scheme !== 'output' && !IRRELEVANT.test(path)) refresh.request();
  };
  return vscode.Disposable.from(
    refresh,
    session.onDidChangeFile(changed),
    vscode.workspace.onDidSaveTextDocument(({ uri }) => changed(uri)),
    vscode.window.onDidChangeWindowState(({ focused }) => focused && refresh.request()),
    session.onDidShowRun(refresh.request),
    session.onEvent((event) => event.type === 'status' && event.status !== 'running' && refresh.request()),
  );
}

const DEFINITIONS =
  '**/{.baton/agents/**,.baton/chains/**,.baton/config.yaml,.baton/config.yml,.github/chatmodes/**,.github/agents/**,.claude/agents/**}';
const FOLLOW_MS = 500;

const planStamps = new WeakMap<Run, string>();

/** The card must show what a yes would approve, unsaved edits included. Polled, as the editor's watcher starts late and can be turned off. */
async function refreshApproval(session: Session, run: Run): Promise<void> {
  const shown = pendingApproval(run.state)?.plan;
  if (!shown) return;
  const { workspace } = await session.engine();
  const file = workspace.locate(shown.path);
  const unsaved = vscode.workspace.textDocuments.flatMap(({ isDirty, version }) => (isDirty ? version : []));
  const stamp = [statSync(file.absolute, { throwIfNoEntry: false })?.mtimeMs, ...unsaved].join();
  if (planStamps.get(run) === stamp) return;
  planStamps.set(run, stamp);
  const text = file.kind === 'file' ? (await workspace.readText(file)).text : undefined;
  const differs = text !== shown.text || run.state.status === 'failed';
  if (differs && !run.busy && pendingApproval(run.state)) await run.resume();
}

/** Updates an idle run when its plan file changes, or when another process adds to its journal. */
async function followRun(session: Session): Promise<void> {
  const { run } = session;
  for (const waiting of session.waiting) if (waiting !== run && !waiting.busy) waiting.sync();
  if (!run || run.busy) return;
  run.sync();
  await refreshApproval(session, run);
}

async function applyModelSettings(session: Session): Promise<void> {
  const { run } = session;
  if (!run) return;
  run.configure({ models: (await session.engine()).settings().models });
  await refreshCard(session);
}

async function refreshCard({ run }: Session): Promise<void> {
  // The card names the receiver's model and what it would cost, and warns if there is no sandbox.
  if (run && !run.busy && pendingApproval(run.state)) await run.resume();
}

/** Brings what changes outside Baton into the session: settings, keys, trust, files and other processes' work. */
export function registerWatchers(session: Session): vscode.Disposable {
  const report = (error: unknown): void => logError(session, error);
  const notify = batched(100, () => session.notifyChange());
  let wasFocused = true;
  let wasElsewhere = false;
  let lastFailure = '';
  const following = setInterval(() => {
    // A process that dies leaves no event to say so.
    const elsewhere = session.run !== undefined && isWorkingElsewhere(session.run);
    if (elsewhere !== wasElsewhere) notify.request();
    wasElsewhere = elsewhere;
    followRun(session).catch((error: unknown) => {
      if (messageOf(error) !== lastFailure) report(error);
      lastFailure = messageOf(error);
    });
  }, FOLLOW_MS);
  const definitions = vscode.workspace.createFileSystemWatcher(DEFINITIONS);

  return vscode.Disposable.from(
    notify,
    watchVerdicts(session),
    new vscode.Disposable(() => clearInterval(following)),
    definitions,
    definitions.onDidCreate(notify.request),
    definitions.onDidChange(notify.request),
    definitions.onDidDelete(notify.request),
    vscode.workspace.onDidChangeConfiguration((change) => {
      forgetUserValues();
      if (change.affectsConfiguration('baton.models')) applyModelSettings(session).catch(report);
      else if (['baton.escalate', 'baton.sandbox'].some((key) => change.affectsConfiguration(key)))
        refreshCard(session).catch(report);
      if (change.affectsConfiguration('baton')) notify.request();
    }),
    vscode.workspace.onDidGrantWorkspaceTrust(notify.request),
    session.extension.secrets.onDidChange(notify.request),
    // A terminal or another window may have added runs or privacy marks meanwhile.
    vscode.window.onDidChangeWindowState(({ focused }) => {
      if (focused && !wasFocused) notify.request();
      wasFocused = focused;
    }),
  );
}
