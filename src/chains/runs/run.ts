import { type Attempt, attemptsIn, hasUnappliedChanges } from '../../core/attempts';
import { BatonError } from '../../core/baton-error';
import type { Commit, CommitOptions } from '../../core/commit';
import type {
  ChangedFile,
  Finding,
  Run,
  RunOptions,
  SentRequest,
  UndoOptions,
  UndoResult,
  UserMessage,
} from '../../core/engine';
import type { EventOf, LiveEvent, RunEvent } from '../../core/events';
import { t } from '../../core/l10n';
import type { Answer } from '../../core/question';
import type { Need } from '../../core/sandbox';
import type { ApprovedPlan, RunState } from '../../core/state';
import { changesLastUndone, currentVerdict, isVerifyOnly } from '../../core/state-facts';
import type { TestResult } from '../../core/test-report';
import type { Verdict } from '../../core/verdict';
import type { Workspace } from '../../core/workspace';
import type { Recorder } from '../../journal/recorder';
import { sentRequest } from '../../journal/sent';
import { checkAttempts, checkedChoices } from '../calling/checked-choices';
import { mergeChoices } from '../calling/model-choice';
import { isIdle, type RunContext, record, type TaskContext } from '../context';
import { amendPlan } from '../effects/own-files';
import { undoResult } from '../effects/reverts';
import { keepUnlanded } from '../outside-agents/landing';
import { recordAnswer } from '../questions';
import { cancelOpenWork, createRunContext } from '../run-context';
import type { Services } from '../services/services';
import { compareWithVerdict } from '../verifying/after-change';
import { storedReport } from '../verifying/checks';
import { unsettledChanges } from '../verifying/evidence';
import { restoreTests } from '../verifying/restore-tests';
import { accept, settleInWorkTree } from '../verifying/settle';
import { escalate } from './escalation';
import { checkoutOf, findCheckout } from './isolation';
import { answerIn, checkedMessage, repeatsFailedMessage } from './messages';
import type { OpenRuns } from './open-runs';
import { retry } from './retry';
import { changedFiles, keep, revertFile, revertHunk } from './review';
import { Runner } from './runner';
import { recordReturnedChanges, redo, revert, undo } from './undo';

/** A run as the editor and the CLI use it. Each method records what the user asked for, and starts the work. */
export class LiveRun implements Run {
  readonly state: RunState;
  readonly runner: Runner;

  constructor(
    private readonly services: Services,
    readonly recorder: Recorder,
    private readonly runs: OpenRuns,
  ) {
    this.state = recorder.state;
    this.runner = new Runner(services, recorder, (signal) => runs.races.launch(this, signal));
  }

  get busy(): boolean {
    return this.runner.run !== undefined;
  }

  subscribe(listener: (event: RunEvent | LiveEvent) => void): () => void {
    return this.recorder.subscribe(listener);
  }

  sync(): void {
    this.recorder.sync();
  }

  async settled(): Promise<void> {
    await this.runner.settled();
    await this.runs.races.settled(this);
  }

  async send(message: UserMessage): Promise<void> {
    if (isVerifyOnly(this.state.approvedPlan))
      throw new BatonError('usage', t('This run only verified changes, and has no agent to talk to. Start a new run.'));
    const draft = await checkedMessage(this.services, this.state, message);
    await this.writing(async () => {
      let consumed = false;
      for (const asked of Array.from(this.state.questions.values())) {
        const meant = answerIn(asked, message.text, this.state);
        if (!meant || (meant.consumed && consumed)) continue;
        // The message itself answers a handoff to a person, so that its attachments go along.
        if (asked.question.kind === 'human' && asked.task === this.state.main.id) continue;
        await this.recordAnswer(asked, meant.answer);
        consumed ||= meant.consumed;
        // A message is delivered only after all delegates have ended, so a delegate that waits gets it directly.
        if (meant.answer.choice === 'yes' && asked.task !== this.state.main.id)
          this.recorder.record({ type: 'note', text: `The user says: ${message.text}` }, asked.task);
      }
      const isNew = !repeatsFailedMessage(this.state, draft);
      if (isNew && (!consumed || draft.references.length > 0 || draft.to !== undefined)) this.recorder.record(draft);
      this.start();
    });
  }

  async resend(seq: number, message: UserMessage): Promise<void> {
    const old = this.state.events[seq - 1];
    if (old?.type !== 'user_message') throw new BatonError('usage', t('Only a message of yours can be sent again.'));
    const draft = await checkedMessage(this.services, this.state, message);
    await this.whileIdle((context) => {
      cancelOpenWork(context.run);
      record(context, { type: 'rewound', message: seq, approvals: true });
      record(context, { ...draft, references: message.references ? draft.references : old.references });
    });
    this.start();
  }

  async answer(question: number, answer: Answer): Promise<void> {
    await this.services.keys.refresh();
    await this.writing(async () => {
      const asked = this.state.questions.get(question);
      if (!asked) throw new BatonError('usage', t('That question is no longer open.'));
      const refusesToGoOn = answer.choice === 'no' && ['limit', 'circle', 'rut'].includes(asked.question.kind);
      if (refusesToGoOn) return this.stop();
      await this.recordAnswer(asked, answer);
      this.start();
    });
  }

  async resume(): Promise<void> {
    const { state } = this;
    if (this.isJudged() && !this.busy) {
      await this.refreshVerdict();
      const verdict = currentVerdict(state);
      const namesNextModel = state.events
        .slice(state.verdict?.seq)
        .some((event) => event.type === 'configured' && event.escalate?.length);
      if (namesNextModel && (await this.whileIdle((context) => escalate(context, this.judged().approvedPlan))))
        return this.start();
      // What a failed check found may have been mended outside the files, as by an install.
      if (!verdict || verdict.state === 'failed') return this.startVerifying(verdict !== undefined);
      // A verdict in a journal of version 1 does not say which files it was of.
      if (state.verdict?.files === undefined) return this.startVerifying(false);
    }
    this.start();
  }

  async checkAgain(): Promise<void> {
    if (changesLastUndone(this.state).length > 0) await this.refreshVerdict();
    if (this.busy || !this.isJudged())
      throw new BatonError('usage', t('This run has no verdict yet. Let it finish first.'));
    this.startVerifying(true);
  }

  async refreshVerdict(): Promise<void> {
    if (this.busy || this.state.status === 'running' || findCheckout(this.services, this.state) instanceof BatonError)
      return;
    const run = createRunContext(this.services, this.recorder, new AbortController().signal);
    try {
      await recordReturnedChanges(run);
      await compareWithVerdict(run);
    } catch (error) {
      // Another process is at work on the run, and will give its own verdict.
      if (!(error instanceof BatonError && error.code === 'locked')) throw error;
    }
  }

  async accept(...findings: Finding[]): Promise<void> {
    const { verdict } = this.judged();
    await this.reviewing(async (context) => findings.forEach((finding) => accept(context, verdict, finding)), true);
  }

  async grant(needs: Need[]): Promise<void> {
    this.judged();
    await this.reviewing((context) => amendPlan(context, [], { needs }), true);
  }

  restoreTests(): Promise<string[]> {
    const { approvedPlan, verdict } = this.judged();
    return this.reviewing((context) => restoreTests(context, approvedPlan, verdict), true);
  }

  async stop(): Promise<void> {
    const attempts = this.state.race?.winner === undefined ? this.runs.races.attemptsOf(this) : [this];
    await Promise.all(attempts.map((attempt) => attempt.stopAlone()));
  }

  /** The other attempts of its race go on. */
  async stopAlone(): Promise<void> {
    const wasBusy = this.busy;
    await this.runner.abort();
    if (wasBusy) return;
    if (this.state.status !== 'paused' && this.state.status !== 'running') return;
    await this.runner.whileIdle((context) => {
      cancelOpenWork(context.run);
      record(context, { type: 'status', status: 'stopped' });
    });
  }

  backgroundCommands(): { id: string; command: string }[] {
    return this.runner.commands.running().map(([id, { command }]) => ({ id, command }));
  }

  stopCommand(id: string): Promise<void> {
    return this.runner.commands.stop(id, 'user');
  }

  skipBaseline(): void {
    this.runner.run?.baseline?.skip.abort();
  }

  configure({ models, limits, prices, isolate, escalate: next, race }: RunOptions): void {
    const choices = { limits, prices, isolate, escalate: next, race };
    this.recorder.holding(() =>
      this.recorder.record({ type: 'configured', models: mergeChoices(this.state.models, models), ...choices }),
    );
  }

  async reconfigure(options: RunOptions): Promise<void> {
    if (options.models) await checkedChoices(this.services, this.state.main.chain, this.state.models, options.models);
    await checkAttempts(this.services, this.state.main.chain, options);
    this.configure(options);
  }

  rename(title: string): void {
    this.recorder.holding(() => this.recorder.record({ type: 'renamed', title }));
  }

  testResults(): TestResult[] {
    const tests = new Map<string, TestResult>();
    for (const id of this.state.verdict?.runs?.after ?? []) {
      for (const test of storedReport(this.recorder.blobs, this.state.effects.get(id)?.ended?.report)?.tests ?? []) {
        const file = test.file && this.services.workspace.inFirstRoot(test.file);
        if (tests.get(test.name)?.status !== 'failed') tests.set(test.name, { ...test, file });
      }
    }
    return [...tests.values()];
  }

  async changedFiles(): Promise<ChangedFile[]> {
    const checkout = findCheckout(this.services, this.state);
    return checkout instanceof BatonError
      ? []
      : changedFiles({ state: this.state, checkout, blobs: this.recorder.blobs });
  }

  async keep(path: string, hunk?: string): Promise<void> {
    await this.reviewing((context) => keep(context, path, hunk));
  }

  revert(path: string, hunk?: string): Promise<UndoResult> {
    return this.reviewing((context) =>
      context.run.exclusive(() => (hunk === undefined ? revertFile(context, path) : revertHunk(context, path, hunk))),
    );
  }

  keepOrRevertOutside(choice: 'keep' | 'revert', only?: string): Promise<UndoResult> {
    if (isVerifyOnly(this.state.approvedPlan)) {
      const paths = this.judged().verdict.outside.flatMap(({ path }) => ((only ?? path) === path ? path : []));
      return this.reviewing((context) => settleInWorkTree(context, choice, paths), true);
    }
    return this.reviewing(async (context) => {
      const paths = unsettledChanges(this.state, context.run.checkout).flatMap(({ path }) =>
        only === undefined || only === path ? path : [],
      );
      if (choice === 'revert')
        return context.run.exclusive(() =>
          revert(context, (change) => change.outside === true && paths.includes(change.path)),
        );
      for (const path of paths) await keep(context, path);
      return undoResult([], []);
    });
  }

  keepUnlanded(paths: readonly string[]): Promise<void> {
    return this.reviewing((context) => keepUnlanded(context, paths), true);
  }

  undo(seq = 0, options?: UndoOptions): Promise<UndoResult> {
    if (seq > 0) this.handoffAt(seq);
    return this.whileIdle((context) => undo(context, seq, options));
  }

  redo(): Promise<UndoResult> {
    return this.whileIdle(async (context) => {
      const result = await redo(context);
      if ((this.state.verdict?.seq ?? 0) > this.state.changedAt) await compareWithVerdict(context.run);
      return result;
    });
  }

  checkout(): Workspace {
    const found = findCheckout(this.services, this.state);
    return found instanceof BatonError ? this.services.workspace : found;
  }

  async apply(): Promise<EventOf<'applied'>> {
    const { state } = this;
    if (this.busy)
      throw new BatonError('usage', t('This run is still working. Let it finish or stop it, then apply it.'));
    await this.runs.races.pick(this);
    const last = state.events.findLast(({ type }) => type === 'applied' || type === 'checkout_discarded');
    if (last?.type === 'applied') return last;
    throw new BatonError('usage', t('This run has no checkout of its own, so there is nothing to apply.'));
  }

  attempts(): Attempt[] {
    return this.runs.races.attemptsOf(this).flatMap(({ state }) => attemptsIn(state));
  }

  async retry(seq: number, model: string, options: RunOptions = {}): Promise<Run> {
    const run = await retry(this.services, this.runs, this, this.handoffAt(seq), { ...options, model });
    await run.resume();
    return run;
  }

  async patch(include: (path: string) => boolean = () => true): Promise<Buffer> {
    await this.refreshVerdict();
    return this.reading(async (run) => (await import('./delivery')).patchOf(run, include));
  }

  changedHooks(): Promise<string[]> {
    return this.reading(async (run) => (await import('./delivery')).changedHooks(run));
  }

  async commit(options: CommitOptions): Promise<Commit[]> {
    if (this.busy)
      throw new BatonError('usage', t('This run is still working. Let it finish or stop it, then commit.'));
    if (hasUnappliedChanges(this.state))
      throw new BatonError('usage', t('This run’s changes are still in its checkout. Apply them, then commit.'));
    // Before the commit, whose hooks may change files.
    await this.refreshVerdict();
    return this.runner.whileIdle(async ({ run }) => (await import('./delivery')).commit(run, options));
  }

  async pullRequestText(): Promise<string> {
    await this.refreshVerdict();
    return this.reading(async (run) => (await import('./pull-request')).pullRequestText(run));
  }

  private reading<Value>(read: (run: RunContext) => Promise<Value>): Promise<Value> {
    const run = this.runner.run ?? createRunContext(this.services, this.recorder, new AbortController().signal);
    this.services.privacy.refresh();
    return read(run);
  }

  sent(seq: number): SentRequest {
    return sentRequest(this.state.events, seq);
  }

  private start(): void {
    this.runner.start();
    if (this.state.race?.launched) this.runs.races.resume(this);
  }

  private handoffAt(seq: number): EventOf<'handoff'> {
    const event = this.state.events[seq - 1];
    if (event?.type === 'handoff' && event.task === this.state.main.id) return event;
    const choices = this.state.main.history.flatMap(({ event: each }) =>
      each.type === 'handoff' ? `${each.seq} (${each.from} → ${each.to})` : [],
    );
    throw new BatonError(
      'usage',
      t('Event {0} is no handoff of this run. Its handoffs are: {1}', seq, choices.join(', ') || '–'),
    );
  }

  private async recordAnswer(asked: EventOf<'asked'>, answer: Answer): Promise<void> {
    await recordAnswer(this.services, this.recorder, asked, answer);
    this.runner.run?.waiters.get(asked.seq)?.(answer);
  }

  private async writing(act: () => Promise<void>): Promise<void> {
    const release = this.recorder.hold();
    await act().finally(release);
  }

  /** Stops the work first, if there is any. */
  async whileIdle<Value>(act: (context: TaskContext) => Promise<Value> | Value): Promise<Value> {
    await this.runner.abort();
    return this.runner.whileIdle(act);
  }

  private isJudged(): boolean {
    return this.state.approvedPlan !== undefined && this.state.verdict !== undefined && isIdle(this.state);
  }

  private judged(): { approvedPlan: ApprovedPlan; verdict: Verdict } {
    const { approvedPlan, verdict } = this.state;
    if (approvedPlan && verdict) return { approvedPlan, verdict: verdict.verdict };
    throw new BatonError('usage', t('This run has no verdict yet. Let it finish first.'));
  }

  private startVerifying(anew: boolean): void {
    this.recorder.holding(() => {
      this.recorder.record({ type: 'verifying', anew: anew || undefined });
      this.start();
    });
  }

  /** Does what the user asked in Review. A new verdict follows if that `settles` a finding, or the last change outside the plan. */
  private async reviewing<Value>(act: (context: TaskContext) => Promise<Value>, settles = false): Promise<Value> {
    const { state } = this;
    const { run } = this.runner;
    if (run) return act({ run, task: state.main });
    const result = await this.runner.whileIdle(act);
    const hadOutside = Boolean(state.verdict?.verdict.outside.length);
    if (
      this.isJudged() &&
      (settles || (hadOutside && unsettledChanges(state, checkoutOf(this.services, state)).length === 0))
    )
      this.startVerifying(false);
    return result;
  }
}
