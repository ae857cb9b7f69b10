import { type EventOf, MAIN_TASK, type RunEvent } from '../../core/events';
import { t } from '../../core/l10n';
import { type Activity, agentOf } from './activity';
import type { HandoffRecord } from './types';

const MAX_EXCERPT = 160;

interface Open {
  record: HandoffRecord;
  /** Time on the clock so far, and since when it runs again. It stops while the user is awaited. */
  elapsedMs: number;
  since?: number;
  verdictFailed?: boolean;
}

function excerpt(text: string): string {
  const characters = Array.from(
    text
      .slice(0, MAX_EXCERPT * 8)
      .replace(/\s+/g, ' ')
      .trim(),
  );
  return characters.length > MAX_EXCERPT ? `${characters.slice(0, MAX_EXCERPT - 1).join('')}…` : characters.join('');
}

/** The events that are private, either from the start or because of a later mark. */
export function privateEvents(events: readonly RunEvent[]): Set<number> {
  const seqs = new Set<number>();
  let sentPrivate = false;
  for (const event of events) {
    if (event.type === 'request' && event.task === MAIN_TASK) sentPrivate = event.private === true;
    // A service's error may quote the request or the reply.
    if (event.type === 'status' && event.error && sentPrivate) seqs.add(event.seq);
    if ('private' in event && event.private) seqs.add(event.seq);
    if (event.type === 'concealed') for (const seq of event.events) seqs.add(seq);
  }
  return seqs;
}

/** Follows each handoff and delegation until its receiver's turn is over. */
export class HandoffRecords {
  records: HandoffRecord[] = [];
  /** By task: its delegation, and its latest handoff. */
  private readonly open = new Map<string, Open[]>();
  private running = false;
  private plan: EventOf<'plan_saved' | 'plan_approved'> | undefined;
  /** The handoff that an escalation is about to make again, with a brief that is written for the next model. */
  private repeated: HandoffRecord | undefined;

  constructor(
    private readonly activity: Activity,
    private readonly hidden: ReadonlySet<number>,
  ) {}

  /** Call it before `Activity.add`, while the sender is still the task's agent. */
  add(event: RunEvent): void {
    const open = this.open.get(event.task) ?? [];
    switch (event.type) {
      case 'branched':
        this.records = [];
        this.open.clear();
        this.running = false;
        break;
      case 'handoff':
        this.endTurn(event.task);
        this.begin(event, 'handoff', this.repeated?.from ?? this.activity.agent(event.task), event.agent);
        this.repeated = undefined;
        break;
      case 'escalated':
        this.repeated = this.records.find(({ seq }) => seq === event.handoff);
        break;
      case 'task_started':
        this.begin(event, 'delegation', this.activity.agent(event.parent), agentOf(event.chain, event.chain.start));
        break;
      case 'plan_saved':
      case 'plan_approved':
        this.plan = event;
        break;
      case 'asked':
        for (const each of open) stopClock(each, event.time);
        break;
      case 'answered':
        if (this.running) for (const each of open) each.since ??= event.time;
        break;
      case 'request':
        for (const each of open) firstRequest(each, event);
        break;
      case 'reply':
        for (const each of open) firstReply(each, event);
        break;
      case 'verdict':
        for (const each of open) each.verdictFailed = event.verdict.state === 'failed';
        break;
      case 'turn_ended':
        this.endTurn(event.task);
        break;
      case 'rewound':
        for (const { record } of open) if (record.outcome === 'pending') record.outcome = 'stopped';
        this.open.delete(event.task);
        break;
      case 'task_ended':
        this.endTask(event, open);
        break;
      case 'status':
        this.changeStatus(event);
        break;
      default:
    }
  }

  private begin(
    event: EventOf<'handoff' | 'task_started'>,
    kind: HandoffRecord['kind'],
    from: string,
    to: string,
  ): void {
    const record: HandoffRecord = {
      seq: event.seq,
      time: event.time,
      kind,
      from,
      to,
      model: event.type === 'handoff' ? event.model : null,
      task: this.repeated ? this.repeated.task : this.taskOf(event),
      contextTokens: null,
      latencyMs: null,
      outcome: 'pending',
    };
    this.records.push(record);
    this.open.set(event.task, [...(this.open.get(event.task) ?? []), { record, elapsedMs: 0, since: event.time }]);
  }

  private reason(seq: number, text: string): string {
    return this.hidden.has(seq) ? t('The reason is private.') : excerpt(text);
  }

  /** The handoff's brief, or the plan's title if the planner wrote no brief. */
  private taskOf(event: EventOf<'handoff' | 'task_started'>): string | null {
    const plan = event.type === 'handoff' && event.plan && !event.brief.trim() ? this.plan : undefined;
    return this.hidden.has((plan ?? event).seq) ? null : excerpt(plan?.plan.title ?? event.brief);
  }

  private endTurn(task: string): void {
    const open = this.open.get(task) ?? [];
    const delegations = open.filter(({ record }) => record.kind === 'delegation');
    for (const { record, verdictFailed } of open) {
      if (record.kind === 'handoff') settle(record, verdictFailed ? t('The verdict failed.') : undefined);
    }
    if (delegations.length > 0) this.open.set(task, delegations);
    else this.open.delete(task);
  }

  private endTask(event: EventOf<'task_ended'>, open: readonly Open[]): void {
    const reason = this.reason(event.seq, event.result);
    for (const each of open) {
      stopClock(each, event.time);
      // A batched task has no reply of its own: its result is its first answer.
      if (event.ok) each.record.latencyMs ??= each.elapsedMs;
      if (event.stopped) each.record.outcome = 'stopped';
      else settle(each.record, event.ok ? undefined : reason);
    }
    this.open.delete(event.task);
  }

  private changeStatus({ seq, status, error, time }: EventOf<'status'>): void {
    this.running = status === 'running';
    for (const each of [...this.open.values()].flat()) {
      if (status === 'running') {
        // After a crash the clock was never stopped, and the time since it started is dropped.
        each.since = time;
        each.record.outcome = 'pending';
        delete each.record.error;
        continue;
      }
      stopClock(each, time);
      if (status === 'stopped') each.record.outcome = 'stopped';
      if (status === 'failed') settle(each.record, this.reason(seq, error?.message ?? ''));
    }
  }
}

function stopClock(open: Open, time: number): void {
  open.elapsedMs += Math.max(0, time - (open.since ?? time));
  open.since = undefined;
}

function firstRequest(open: Open, { seq, time, model, tokens }: EventOf<'request'>): void {
  if (open.record.latencyMs !== null) return;
  open.since ??= time;
  Object.assign(open.record, { request: seq, model, contextTokens: tokens });
}

function firstReply(open: Open, { time, usage, model }: EventOf<'reply'>): void {
  if (open.record.latencyMs !== null) return;
  stopClock(open, time);
  const contextTokens = usage.input + usage.cacheRead + usage.cacheWrite;
  Object.assign(open.record, { model, contextTokens, latencyMs: open.elapsedMs });
}

function settle(record: HandoffRecord, error: string | undefined): void {
  record.outcome = error === undefined ? 'success' : 'error';
  if (error === undefined) delete record.error;
  else record.error = error;
}
