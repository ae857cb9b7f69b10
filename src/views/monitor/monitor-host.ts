import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import * as vscode from 'vscode';
import { messageOf } from '../../core/baton-error';
import type { Agent } from '../../core/definitions';
import type { Engine, Run } from '../../core/engine';
import { showFailure } from '../../editor/commands/command';
import { logError } from '../../editor/log';
import { listRuns } from '../../editor/run-status';
import type { Session } from '../../editor/session';
import { findMostExpensiveModel, measureOverall } from '../../journal/statistics/report';
import { mostExpensiveSentence } from '../../journal/statistics/report-tables';
import type { RunStatistics } from '../../journal/statistics/types';
import { exportReport } from './export-report';
import { type HostMessage, PageMessage } from './protocol';
import { overallView, runView } from './monitor-view';

/** Events within this time are drawn together. */
const FRAME_MS = 200;
/** Drawing takes longer as a run grows, so the delay between redraws grows too. */
const MS_PER_EVENT = 0.08;
/** How often the bars of a busy run grow while no event comes. */
const TICK_MS = 1000;

/** Sends the open run's figures to the monitor page. It does no work while the page is hidden. */
export class MonitorHost implements vscode.Disposable {
  private timer: NodeJS.Timeout | undefined;
  private due = Infinity;
  private turn = 0;
  private disposed = false;
  /** Undefined when the agent files, and the totals across runs, must be read again. */
  private agents: ReadonlyMap<string, Agent> | undefined;
  private mostExpensive: { run: Run; calls: number; sentence: string | undefined } | undefined;
  private readonly subscriptions: vscode.Disposable;

  constructor(
    private readonly session: Session,
    private readonly panel: vscode.WebviewPanel,
  ) {
    this.subscriptions = vscode.Disposable.from(
      panel.webview.onDidReceiveMessage((raw) =>
        this.receive(raw).catch((error: unknown) => showFailure(session, error)),
      ),
      session.onDidShowRun(() => this.refresh(0)),
      session.onDidChange(() => this.refresh(FRAME_MS)),
      session.onEvent((event) => {
        if (event.type === 'status') this.refresh(FRAME_MS);
        else if ('seq' in event) this.drawIn(FRAME_MS + event.seq * MS_PER_EVENT);
      }),
    );
  }

  dispose(): void {
    this.disposed = true;
    clearTimeout(this.timer);
    this.subscriptions.dispose();
  }

  private async receive(raw: unknown): Promise<unknown> {
    const message = PageMessage.parse(raw);
    switch (message.type) {
      case 'ready':
        await this.session.restored();
        return this.refresh(0);
      case 'export':
        return exportReport(this.session, message.run, message.format);
      case 'open':
        return vscode.commands.executeCommand('baton.showMonitor', message.run);
      case 'showSent':
        return (
          message.run === this.session.run?.state.id && vscode.commands.executeCommand('baton.showSent', message.seq)
        );
    }
  }

  private refresh(delayMs: number): void {
    this.agents = undefined;
    this.drawIn(delayMs);
  }

  private drawIn(delayMs: number): void {
    if (this.disposed || Date.now() + delayMs >= this.due) return;
    clearTimeout(this.timer);
    this.due = Date.now() + delayMs;
    this.timer = setTimeout(() => {
      this.due = Infinity;
      this.draw().catch((error: unknown) => this.post({ type: 'problem', message: messageOf(error) }));
    }, delayMs);
  }

  private post(message: HostMessage): void {
    if (!this.disposed) void this.panel.webview.postMessage(message);
  }

  private async draw(): Promise<void> {
    if (!this.panel.visible) return;
    const engine = await this.session.engine();
    const { run } = this.session;
    // Another process, such as the CLI, may be the one at work.
    if (run?.state.status === 'running' && !run.busy) run.sync();
    const stale = this.agents === undefined;
    const agents = (this.agents ??= engine.catalog().agents);
    await yieldToEventLoop();
    const shown = run && (await runView(run, agents, vscode.env.language, run.attempts()));
    // Another run was opened meanwhile, which has scheduled its own redraw.
    if (run !== this.session.run) return;
    if (run && shown) {
      const known = this.mostExpensive?.run === run && this.mostExpensive.calls === shown.statistics.callCount;
      if (known) shown.view.mostExpensive = this.mostExpensive?.sentence;
      else if (run.state.status !== 'running') void this.priceOnMostExpensive(engine, run, shown.statistics);
      if (run.state.status === 'running') this.drawIn(TICK_MS);
    }
    this.post({ type: 'run', run: shown?.view });
    if (!stale) return;

    const turn = ++this.turn;
    await yieldToEventLoop();
    const overall = await measureOverall(engine, shown && { id: shown.view.id, agents: shown.statistics.agents });
    if (turn === this.turn) {
      this.post({ type: 'overall', overall: overallView(overall, listRuns(engine), vscode.env.language) });
    }
  }

  /** Prices the run on its most expensive model. That loads the price list, so it comes after the first draw. */
  private async priceOnMostExpensive(engine: Engine, run: Run, { calls, callCount }: RunStatistics): Promise<void> {
    const priced: typeof this.mostExpensive = { run, calls: callCount, sentence: undefined };
    this.mostExpensive = priced;
    try {
      const mostExpensive = await findMostExpensiveModel(engine, run.state.events, calls);
      if (mostExpensive && mostExpensive.cost > 0) priced.sentence = mostExpensiveSentence(mostExpensive);
      this.drawIn(0);
    } catch (error) {
      logError(this.session, error);
    }
  }
}
