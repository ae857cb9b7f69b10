import * as vscode from 'vscode';
import { unifiedDiff } from '../../checkout/line-diff';
import { answerIn } from '../../chains/runs/messages';
import { hasUnappliedChanges } from '../../core/attempts';
import { headline } from '../../core/headline';
import type { RunState } from '../../core/state';
import {
  currentVerdict,
  isChangeFinished,
  isVerifyOnly,
  pendingPlan,
  redoesFailedAttempt,
} from '../../core/state-facts';
import { failureOf } from '../../core/baton-error';
import type { Catalog, Chain } from '../../core/definitions';
import type { OpenQuestion, Run } from '../../core/engine';
import { resolveChain } from '../../definitions/chains';
import { activeAgent, isWorking } from '../../editor/run-facts';
import { isWorkingElsewhere } from '../../editor/run-status';
import type { Session } from '../../editor/session';
import { localDescription } from '../../language/preset-descriptions';
import { outsideAgents } from '../../models/acp/agents';
import type { ChatLog } from './chat-log';
import type { QuestionView, RunView, Setup } from './protocol';

const questionViews = new WeakMap<OpenQuestion, QuestionView>();

function effectOfMessage(asked: OpenQuestion, state: RunState): QuestionView['onMessage'] {
  const choice = answerIn(asked, '', state)?.answer.choice;
  if (choice !== undefined) return choice === 'no' ? 'declines' : choice === 'text' ? 'answers' : undefined;
  return asked.question.kind === 'limit' || state.tasks.get(asked.task)?.phase.kind === 'acting' ? 'waits' : undefined;
}

function questionView(asked: OpenQuestion, state: RunState): QuestionView {
  const { seq, question } = asked;
  const view = questionViews.get(asked) ?? { seq, question, onMessage: effectOfMessage(asked, state) };
  if (question.kind === 'approval' && question.plan && question.previous !== undefined) {
    view.diff ??= unifiedDiff(question.plan.path, question.previous, question.plan.text);
  }
  questionViews.set(asked, view);
  return view;
}

function activityOf(run: Run): RunView['activity'] {
  const { state } = run;
  if (isWorking(run)) return 'working';
  if (state.status === 'failed') return 'failed';
  if (state.questions.size > 0) return 'waiting';
  if (isWorkingElsewhere(run)) return 'elsewhere';
  if (state.status === 'stopped') return 'stopped';
  return state.status === 'done' ? 'idle' : 'interrupted';
}

/** Until the user goes on talking to the winner. */
const showsRace = ({ race, latestMessage }: RunState): boolean =>
  race !== undefined && !(race.applied && (latestMessage?.seq ?? 0) > race.seq);

/** The run's current state, for the page. Its history is in the items. */
export function runView(run: Run, log: ChatLog, changedFiles: number): RunView {
  const { id, title, usage, spent, unpriced, approvedPlan, verdict, error, questions } = run.state;
  const activity = activityOf(run);
  const current = currentVerdict(run.state);
  const onlyVerified = isVerifyOnly(approvedPlan);
  const underWay = approvedPlan && (verdict?.seq ?? 0) < approvedPlan.approval.seq;
  return {
    id,
    title,
    activity,
    agent: activeAgent(run.state),
    usage,
    spent,
    unpriced,
    error: activity === 'failed' ? error : undefined,
    headline: current && headline(current),
    questions: [...questions.values()].map((asked) => questionView(asked, run.state)),
    retry: activity === 'working' ? log.retry : undefined,
    baseline: activity === 'working' && log.baselineRunning,
    verifying: run.state.main.phase.kind === 'verifying',
    onlyVerified,
    finished: activity === 'idle' && !onlyVerified && isChangeFinished(run.state) && !pendingPlan(run.state),
    steps: underWay
      ? approvedPlan.plan.steps.map(({ text }, index) => ({ text, done: approvedPlan.ticks.has(index + 1) }))
      : undefined,
    changedFiles,
    unlanded: activity === 'working' ? [] : [...run.state.unlanded.values()].map(({ path, why }) => ({ path, why })),
    canApply: hasUnappliedChanges(run.state) && activity !== 'working',
    race: showsRace(run.state) ? run.attempts() : undefined,
    canRedo: run.state.undos.length > 0 && !redoesFailedAttempt(run.state) && activity !== 'working',
  };
}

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

/** The chain and the models that the next message would use. */
export async function readSetup(session: Session): Promise<Setup> {
  // A run that only verified changes takes no messages, so the next one starts a run.
  const state = isVerifyOnly(session.run?.state.approvedPlan) ? undefined : session.run?.state;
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
    if (!setup.localOnly && setup.agents.every(({ model }) => model === undefined))
      setup.installed = outsideAgents(engine.settings()).map(({ id, label }) => ({ id, label }));
    if (setup.trusted) setup.noSandbox = (await engine.sandbox()).problem;
  } catch (error) {
    setup.problem = failureOf(error);
  }
  return setup;
}
