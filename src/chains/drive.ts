import pLimit from 'p-limit';
import type { Catalog } from '../core/definitions';
import { resolveChain } from '../definitions/chains';
import { projectRules } from '../definitions/project-rules';
import type { Recorder } from '../journal/recorder';
import { finishedResults } from './delegation/delegation';
import { refreshPrivacy } from './privacy-marks';
import { runTask } from './loop';
import { askAnew } from './questions';
import { replacementKey, type Services } from './services/services';
import { recordResult } from './effects/tool-calls';
import { type Drive, record, type Work } from './work';

export function createDrive(services: Services, recorder: Recorder, signal: AbortSignal): Drive {
  let guardReady = Promise.resolve();
  let catalog: Catalog | undefined;
  const drive: Drive = {
    services,
    recorder,
    signal,
    state: recorder.state,
    blobs: recorder.blobs,
    workspace: services.workspace,
    privacy: services.privacy,
    get catalog() {
      catalog ??= services.catalog();
      return catalog;
    },
    set catalog(fresh) {
      catalog = fresh;
    },
    projectRules: [],
    exclusive: pLimit(1),
    reservations: new Map(),
    waiters: new Map(),
    foregone: new Map(),
    tools: new Map(),
    fallbacks: new Map(),
    guardIsStale: true,
    refreshGuard() {
      if (drive.guardIsStale) guardReady = services.guard.refresh();
      drive.guardIsStale = false;
      return guardReady;
    },
    runTask: (task) => runTask({ drive, task }),
  };
  return drive;
}

/** Reads the definitions and the project's rules as they are now, asking about files that would replace presets. */
export async function prepareDrive(work: Work): Promise<void> {
  const { drive, task } = work;
  const { services, state } = drive;
  services.forgetSettings();
  drive.catalog = services.catalog();
  drive.tools.clear();
  drive.guardIsStale = true;
  refreshPrivacy(work);
  const unstarted = state.latestMessage === undefined;
  const used = namesInUse(work);
  for (const file of drive.catalog.withheld) {
    const key = replacementKey(file);
    const replacesChain = file.kind === 'chain' && file.name === task.chain.name;
    if (!used.has(file.name) || (replacesChain && !unstarted) || services.consents.decided(key)) continue;
    await askAnew(work, key, { kind: 'trust', subject: file.kind, name: file.name, detail: file.file });
    return prepareDrive(work);
  }
  if (unstarted && drive.catalog.chains.has(task.chain.name)) {
    const chain = resolveChain(drive.catalog, task.chain.name);
    if (JSON.stringify(chain) !== JSON.stringify(task.chain)) record(work, { type: 'configured', chain });
  }
  drive.projectRules = await projectRules(drive.workspace);
}

function namesInUse({ drive: { catalog, state }, task }: Work): Set<string> {
  const names = new Set([
    task.chain.name,
    task.step,
    ...Object.values(task.chain.steps).map((step) => step.agent),
    ...state.inbox.flatMap(({ to }) => to ?? []),
  ]);
  for (const name of names) {
    for (const helper of catalog.agents.get(name)?.delegates ?? []) names.add(helper);
    if (name !== task.chain.name)
      for (const step of Object.values(catalog.chains.get(name)?.steps ?? {})) names.add(step.agent);
  }
  return names;
}

/** After Stop every call has a result and every delegate has ended, so that the next request is valid. */
export function cancelOpenWork(drive: Drive): void {
  const { state } = drive;
  for (const task of [...state.tasks.values()].reverse()) {
    const { phase } = task;
    const work = { drive, task };
    if (task.ended) continue;
    for (const call of phase.kind === 'acting' ? phase.reply.calls.filter(({ id }) => !phase.results.has(id)) : []) {
      const effect = state.effects.get(call.id);
      const done = effect?.started.intent.kind === 'write' ? effect.ended?.output : undefined;
      const stopped = effect
        ? 'Cancelled: the user stopped this while it ran, so it may be partly done.'
        : 'Cancelled: the user stopped the run.';
      recordResult(work, call, {
        text: done ?? [stopped, ...finishedResults(state, task, call.id)].join('\n'),
        outcome: done ? 'ok' : 'cancelled',
      });
    }
    if (task.parent !== undefined)
      record(work, { type: 'task_ended', ok: false, stopped: true, result: 'Stopped by the user.' });
  }
}
