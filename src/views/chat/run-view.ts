import type { OpenQuestion, Run } from '../../core/engine';
import { isChangeFinished, pendingPlan } from '../../core/state-facts';
import { isReviewed } from '../../core/state-facts';
import { activeAgent, isWorking } from '../../editor/run-facts';
import { isWorkingElsewhere } from '../../editor/run-list';
import { unifiedDiff } from '../../checkout/line-diff';
import type { ChatLog } from './chat-log';
import type { QuestionView, RunView } from './protocol';

const questionViews = new WeakMap<OpenQuestion, QuestionView>();

function questionView(asked: OpenQuestion): QuestionView {
  const { seq, question } = asked;
  const view = questionViews.get(asked) ?? { seq, question };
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

/** How the run stands now, as against the items, which tell how it got there. */
export function runView(run: Run, log: ChatLog): RunView {
  const { id, title, usage, spent, unpriced, contract, verdict, changes, error, questions } = run.state;
  const activity = activityOf(run);
  const underWay = contract && (verdict?.seq ?? 0) < contract.approval.seq;
  return {
    id,
    title,
    activity,
    agent: activeAgent(run.state),
    usage,
    spent,
    unpriced,
    error: activity === 'failed' ? error : undefined,
    questions: [...questions.values()].map(questionView),
    retry: activity === 'working' ? log.retry : undefined,
    baseline: activity === 'working' && log.baselineRunning,
    verifying: run.state.main.phase.kind === 'verifying',
    finished: activity === 'idle' && isChangeFinished(run.state) && !pendingPlan(run.state),
    steps: underWay
      ? contract.plan.steps.map(({ text }, index) => ({ text, done: contract.ticks.has(index + 1) }))
      : undefined,
    changedFiles: new Set(changes.filter(isReviewed).map((change) => change.path)).size,
    canRedo: run.state.undos.length > 0 && activity !== 'working',
  };
}
