import { hasUnappliedChanges } from '../../core/attempts';
import { currentVerdict, isVerdictUndone, isVerifyOnly } from '../../core/state-facts';
import { type EventOf, type LiveEvent, MAIN_TASK, type RunEvent } from '../../core/events';
import { amended } from '../../core/plan';
import type { Answer, Question } from '../../core/question';
import type { Reference } from '../../core/reference';
import type { RunState } from '../../core/state';
import { handoffsOf } from '../../editor/run-facts';
import { ItemWindow } from './item-window';
import type { Attachment, Item, NoticeItem, PlanItem, ItemDraft, UserItem, VerdictItem } from './items';
import { noticesOf } from './notices';
import type { RetryView } from './protocol';
import { TaskLog } from './task-log';

export function attachmentOf({ kind, target, lines, label, private: isPrivate }: Reference): Attachment {
  return { kind, target, lines, label, private: isPrivate };
}

/** Folds a run's events, one at a time, into the items that the chat draws. */
export class ChatLog {
  readonly window = new ItemWindow();
  private readonly tasks = new Map<string, TaskLog>();
  private readonly questions = new Map<number, Question>();
  private readonly sideCalls = new Map<number, NoticeItem>();
  private openQuestion: Question | undefined;
  private queued: UserItem[] = [];
  private plan: PlanItem | undefined;
  private approved: PlanItem | undefined;
  private approvedAt = 0;
  private verdict: VerdictItem | undefined;
  /** By task: the user's yes to a release that has not happened yet. */
  private readonly releases = new Map<string, { question: Question; answer: Answer }>();
  private seq = 0;

  get retry(): RetryView | undefined {
    for (const task of this.tasks.values()) if (task.retry) return task.retry;
    return undefined;
  }

  get baselineRunning(): boolean {
    return this.tasks.get(MAIN_TASK)?.baselineRunning ?? false;
  }

  apply(event: RunEvent | LiveEvent): void {
    if ('seq' in event) {
      if (event.seq <= this.seq) return;
      this.seq = event.seq;
    }
    const task = this.task(event.task);
    this.confirmRelease(event);
    switch (event.type) {
      case 'user_message': {
        this.answerWith(event);
        const { text, to, quick } = event;
        const attachments = event.references.map(attachmentOf);
        this.queued.push(this.place({ kind: 'user', text, to, quick, attachments, queued: true }));
        break;
      }
      case 'delivered':
        for (const message of this.queued.splice(0)) this.window.change(message, { queued: false });
        task.apply(event);
        break;
      case 'rewound':
        this.rewind(event);
        break;
      case 'status':
        if (event.status === 'running' || event.status === 'paused') break;
        for (const each of this.tasks.values()) each.halt();
        break;
      case 'asked':
        this.questions.set(event.seq, event.question);
        if (event.task === MAIN_TASK) this.openQuestion = event.question;
        break;
      case 'answered':
        this.answer(event);
        break;
      case 'task_started':
        this.startTask(event);
        break;
      case 'task_ended':
        task.apply(event);
        this.tasks.delete(event.task);
        break;
      case 'plan_saved':
      case 'plan_approved':
      case 'plan_amended':
      case 'step_ticked':
        this.followPlan(event);
        break;
      case 'verdict':
        this.window.change(this.verdict, { status: 'replaced' });
        this.verdict = this.place({ kind: 'verdict', verdict: event.verdict, status: 'current' }, task);
        break;
      case 'escalated':
        this.window.change(this.verdict, { status: 'replaced' });
        for (const notice of noticesOf(event)) this.place<NoticeItem>({ kind: 'notice', ...notice }, task);
        break;
      case 'handoff':
        this.handOff(event, task);
        break;
      case 'side_reply':
        this.window.change(this.sideCalls.get(event.call), {
          call: { seq: event.call, usage: event.usage, cost: event.cost },
        });
        task.apply(event);
        break;
      default:
        for (const notice of noticesOf(event)) {
          const item = this.place<NoticeItem>({ kind: 'notice', ...notice }, task);
          if (notice.call) this.sideCalls.set(notice.call.seq, item);
        }
        task.apply(event);
    }
  }

  /** Updates what depends on the run's current state: the plan's ticks, the verdict's status, and the buttons of both. */
  align(state: RunState): void {
    const { plan, approved, verdict, window } = this;
    const offered = plan?.state === 'draft' && state.status !== 'running' && state.questions.size === 0;
    if (offered !== plan?.offered) window.change(plan, { offered });
    const ticks = state.approvedPlan?.ticks;
    if (ticks && approved?.plan.steps.some(({ done }, index) => done !== ticks.has(index + 1))) {
      const steps = approved.plan.steps.map((step, index) => ({ ...step, done: ticks.has(index + 1) }));
      window.change(approved, { plan: { ...approved.plan, steps } });
    }
    if (!verdict || verdict.status === 'replaced') return;
    const current = state.verdict?.seq === verdict.seq && currentVerdict(state) !== undefined;
    const onlyVerified = isVerifyOnly(state.approvedPlan);
    const status = current ? 'current' : isVerdictUndone(state, verdict.verdict) ? 'undone' : 'outdated';
    const repeatable = state.status === 'done' && state.main.phase.kind === 'idle';
    const unapplied = hasUnappliedChanges(state) || undefined;
    if (unapplied !== verdict.unapplied) window.change(verdict, { unapplied });
    const since = state.approvedPlan?.since ?? 0;
    const followsAnother = (state.changes[0]?.seq ?? since) < since;
    const undoTo = followsAnother ? handoffsOf(state).find(({ seq }) => seq > since)?.seq : undefined;
    if (
      status !== verdict.status ||
      repeatable !== verdict.repeatable ||
      undoTo !== verdict.undoTo ||
      onlyVerified !== (verdict.onlyVerified ?? false)
    )
      window.change(verdict, { status, repeatable, undoTo, onlyVerified });
  }

  private place<Each extends Item>(draft: ItemDraft<Each>, task?: TaskLog): Each {
    const item = { ...draft, id: this.window.all.length, seq: this.seq, parent: task?.group?.id } as unknown as Each;
    this.window.add(item);
    return item;
  }

  private task(id: string): TaskLog {
    const task: TaskLog = this.tasks.get(id) ?? new TaskLog(this.window, (draft) => this.place(draft, task));
    this.tasks.set(id, task);
    return task;
  }

  private startTask({ task, parent, chain, brief }: EventOf<'task_started'>): void {
    const agent = Object.keys(chain.steps).length > 1 ? chain.name : (chain.steps[chain.start]?.agent ?? chain.name);
    const draft = { kind: 'task', agent, brief, outcome: 'running', result: '', refusals: 0 } as const;
    this.task(task).group = this.place(draft, this.task(parent));
  }

  /** The engine asks again if the text changed after it was shown, so "You released it" waits for the next event. */
  private confirmRelease(event: RunEvent | LiveEvent): void {
    const task = event.type === 'task_started' ? event.parent : event.task;
    const release = this.releases.get(task);
    if (!release || !['asked', 'delivered', 'handoff', 'task_started', 'tool_result'].includes(event.type)) return;
    this.releases.delete(task);
    if (event.type !== 'asked' && event.type !== 'delivered') this.place({ kind: 'answer', ...release });
  }

  private answer({ question: seq, answer, task }: EventOf<'answered'>): void {
    const question = this.questions.get(seq);
    if (question === this.openQuestion) this.openQuestion = undefined;
    if (!question) return;
    // The handoff's row or the tool's row already shows these answers.
    const evident =
      question.kind === 'approval' || (answer.choice === 'yes' && ['command', 'host'].includes(question.kind));
    if (question.kind === 'release' && question.handoff && answer.choice === 'yes')
      this.releases.set(task, { question, answer });
    else if (!evident) this.place({ kind: 'answer', question, answer });
  }

  /** When a message answers a question, the question is shown above it, and the text is not repeated as an answer. */
  private answerWith({ text }: EventOf<'user_message'>): void {
    const answer = { choice: 'text' } as const;
    const last = this.window.all.at(-1);
    if (this.openQuestion?.kind === 'human') this.place({ kind: 'answer', question: this.openQuestion, answer });
    else if (last?.kind === 'answer' && last.answer.text === text) this.window.change(last, { answer });
    this.openQuestion = undefined;
  }

  private handOff(event: EventOf<'handoff'>, task: TaskLog): void {
    const { from, to, model, carry, brief, decisions, artifacts, actions, variables, plan, released } = event;
    const carried = { brief, decisions, artifacts, actions, variables, plan, released };
    const attachments = event.references.map(attachmentOf);
    this.place({ kind: 'handoff', from, to, model, carry, attachments, ...carried }, task);
    task.apply(event);
  }

  private followPlan(event: EventOf<'plan_saved' | 'plan_approved' | 'plan_amended' | 'step_ticked'>): void {
    const { approved, window } = this;
    if (event.type === 'plan_saved' || event.type === 'plan_approved') {
      const { path, plan } = event;
      if (event.type === 'plan_approved') this.approvedAt = event.seq;
      // Changes can be verified with no plan file.
      if (path === '') return;
      if (event.type === 'plan_saved' || this.plan?.state !== 'draft') {
        if (this.plan?.state === 'draft') window.change(this.plan, { state: 'replaced' });
        this.plan = this.place({ kind: 'plan', path, plan, state: 'draft' });
      }
      if (event.type === 'plan_saved') return;
      window.change(approved, { state: 'replaced' });
      window.change(this.verdict, { status: 'replaced' });
      window.change(this.plan, { path, plan, state: 'approved' });
      this.approved = this.plan;
    } else if (approved && event.type === 'plan_amended') {
      const kept = approved.plan.files.filter((file) => !event.files.some(({ path }) => path === file.path));
      window.change(approved, { plan: amended({ ...approved.plan, files: kept }, event) });
    } else if (approved && event.type === 'step_ticked') {
      const steps = approved.plan.steps.map((step, index) =>
        index + 1 === event.step ? { ...step, done: true } : step,
      );
      window.change(approved, { plan: { ...approved.plan, steps } });
    }
  }

  private rewind({ message, approvals }: EventOf<'rewound'>): void {
    const { verdict } = this;
    const isWithdrawn = approvals && this.approvedAt > message;
    this.window.cut(message);
    // The files stay as they are, so their verdict stays too, or an earlier one would seem to be the last word.
    if (verdict && verdict.seq > message && !isWithdrawn) this.window.add({ ...verdict, id: this.window.all.length });
    this.tasks.clear();
    this.openQuestion = undefined;
    this.queued = this.queued.filter(({ seq }) => seq < message);
    const { all } = this.window;
    this.plan = all.findLast((item) => item.kind === 'plan');
    this.approved = all.filter((item) => item.kind === 'plan').findLast(({ state }) => state === 'approved');
    this.verdict = all.findLast((item) => item.kind === 'verdict');
    if (isWithdrawn) this.window.change(this.verdict, { status: 'outdated' });
  }
}
