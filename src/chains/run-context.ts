import { homedir } from 'node:os';
import pLimit from 'p-limit';
import { CommandTable } from '../commands/command-table';
import type { Checkout } from '../checkout/checkout';
import type { Catalog } from '../core/definitions';
import { isVerifyOnly } from '../core/state-facts';
import { resolveChain } from '../definitions/chains';
import { ProjectRules } from '../definitions/project-rules';
import { loadSkills } from '../definitions/skills';
import type { Recorder } from '../journal/recorder';
import { finishedResults } from './delegation/delegation';
import { runTask } from './main-job';
import { checkoutOf } from './runs/isolation';
import { askAnew } from './questions';
import { replacementKey, type Services } from './services/services';
import { recordResult } from './effects/tool-calls';
import { type RunContext, record, type TaskContext } from './context';
import { PrivacyBoundary } from '../privacy/boundary';

export function createRunContext(services: Services, recorder: Recorder, signal: AbortSignal): RunContext {
  let boundary: PrivacyBoundary | undefined;
  let checkout: { seq: number | undefined; files: Checkout } | undefined;
  let catalog: Catalog | undefined;
  const run: RunContext = {
    services,
    recorder,
    signal,
    state: recorder.state,
    blobs: recorder.blobs,
    get checkout() {
      const { state } = recorder;
      if (!checkout || checkout.seq !== state.checkout)
        checkout = { seq: state.checkout, files: checkoutOf(services, state) };
      return checkout.files;
    },
    privacy: services.privacy,
    get catalog() {
      catalog ??= services.catalog();
      return catalog;
    },
    set catalog(fresh) {
      catalog = fresh;
    },
    get boundary() {
      boundary ??= new PrivacyBoundary(run, services.guard, (events) => recorder.record({ type: 'concealed', events }));
      return boundary;
    },
    projectRules: new ProjectRules(services.workspace),
    skills: [],
    exclusive: pLimit(1),
    commands: new CommandTable(),
    reservations: new Map(),
    waiters: new Map(),
    presetAnswers: new Map(),
    tools: new Map(),
    fallbacks: new Map(),
    runTask: (task) => runTask({ run, task }),
  };
  return run;
}

/** Reads the definitions and the project's rules as they are now, asking about files that would replace presets. */
export async function loadDefinitions(context: TaskContext): Promise<void> {
  const { run, task } = context;
  const { services, state } = run;
  services.forgetSettings();
  run.tools.clear();
  run.boundary.filesChanged();
  context.run.boundary.refreshMarks();
  // `baton verify` has no agents.
  if (isVerifyOnly(state.approvedPlan)) return;
  run.catalog = services.catalog();
  const unstarted = state.latestMessage === undefined;
  const used = namesInUse(context);
  for (const file of run.catalog.withheld) {
    const key = replacementKey(file);
    const replacesChain = file.kind === 'chain' && file.name === task.chain.name;
    if (!used.has(file.name) || (replacesChain && !unstarted) || services.consents.decided(key, run.state.id)) continue;
    await askAnew(context, key, { kind: 'trust', subject: file.kind, name: file.name, detail: file.file });
    return loadDefinitions(context);
  }
  if (unstarted && run.catalog.chains.has(task.chain.name)) {
    const chain = resolveChain(run.catalog, task.chain.name);
    if (JSON.stringify(chain) !== JSON.stringify(task.chain)) record(context, { type: 'configured', chain });
  }
  run.projectRules = new ProjectRules(services.workspace);
  run.skills = loadSkills(services.host.trusted() ? run.projectRules.folders : [], homedir()).skills;
}

function namesInUse({ run: { catalog, state }, task }: TaskContext): Set<string> {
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

/** After Stop, gives every open tool call a result and ends every delegate, so that the next request is valid. */
export function cancelOpenWork(run: RunContext): void {
  const { state } = run;
  for (const task of [...state.tasks.values()].reverse()) {
    const { phase } = task;
    const context = { run, task };
    if (task.ended) continue;
    for (const call of phase.kind === 'acting' ? phase.reply.calls.filter(({ id }) => !phase.results.has(id)) : []) {
      const effect = state.effects.get(call.id);
      const done = effect?.started.intent.kind === 'write' ? effect.ended?.output : undefined;
      const stopped = effect
        ? 'Cancelled: the user stopped this while it ran, so it may be partly done.'
        : 'Cancelled: the user stopped the run.';
      recordResult(context, call, {
        text: done ?? [stopped, ...finishedResults(state, task, call.id)].join('\n'),
        outcome: done ? 'ok' : 'cancelled',
      });
    }
    if (task.parent !== undefined)
      record(context, { type: 'task_ended', ok: false, stopped: true, result: 'Stopped by the user.' });
  }
}
