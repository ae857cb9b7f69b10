import { argumentsOf } from '../core/call-subject';
import type { Block, EventOf } from '../core/events';
import { t } from '../core/l10n';
import type { ModelInfo, ToolCall } from '../core/model';
import type { Reference } from '../core/reference';
import type { HistoryEntry, TaskState } from '../core/state';
import { estimateTokens } from '../core/tokens';
import type { PrivacyFilter } from '../privacy/filter';
import { type Arrival, briefing, referencesOf } from './briefing';
import { clip, labelled } from './material';
import { planText } from './plan-text';
import { essentialsOf } from './history-text';
import { imagesOf, pointsAtPath, renderReferences } from './references';
import { noteRead, withoutRepeats } from './shown-lines';

const TRIMMED_ARGUMENT = 400;

/** Turns a task's history, from some entry on, into the messages of its active step. */
export class BlockWriter {
  private readonly blocks: Block[] = [];
  private readonly trimmedUpTo: number;
  private readonly droppedCalls = new Set<string>();
  private siblings = 1;

  constructor(
    private readonly filter: PrivacyFilter,
    private readonly task: TaskState,
    private readonly model: ModelInfo,
    /** Tokens that new attachments may take. */
    private room: number,
    /** Tokens that one reply's tool results may take. */
    private readonly resultRoom: number,
  ) {
    this.trimmedUpTo = task.compactions.get(task.step)?.trimmedUpTo ?? 0;
  }

  async write(from: number): Promise<Block[]> {
    const { task } = this;
    const entries = from === 0 ? this.afterSummary() : task.history.slice(from);
    const arrives = ({ step, event }: HistoryEntry): boolean =>
      step === task.step && (event.type === 'handoff' || event.type === 'task_started');
    const lastArrival = entries.findLast(arrives);
    let missed: HistoryEntry[] = [];
    for (const entry of entries) {
      const { event } = entry;
      if (entry.step !== task.step) missed.push(entry);
      else if (event.type === 'handoff' || event.type === 'task_started') {
        await this.arrive({ task, event, missed, latest: entry === lastArrival });
        missed = [];
      } else if (event.type === 'user_message') await this.message(event);
      else if (event.type === 'reply') this.reply(event);
      else if (event.type === 'tool_result') this.result(event);
      else if (this.filter.include(event.private)) this.blocks.push({ text: event.text });
    }
    this.close(from === 0);
    return this.blocks;
  }

  /**
   * Writes the summary that replaces older history, and returns the entries after it. The user's words, the decisions
   * and the plan are repeated in full.
   */
  private afterSummary(): HistoryEntry[] {
    const { history, compactions, step } = this.task;
    const compacted = compactions.get(step)?.summary;
    if (!compacted) return history;
    const split = history.findLastIndex(({ event }) => event.seq === compacted.upTo) + 1;
    const old = history.slice(0, split);
    const parts = essentialsOf(this.filter, this.carried(old));
    const arrival = old.findLast((entry) => entry.step === step && entry.event.type === 'handoff')?.event;
    if (arrival?.type === 'handoff' && arrival.brief && this.filter.include(arrival.private)) {
      parts.push(labelled('handoff', { from: arrival.from, to: step }, clip(arrival.brief, this.room / 2)));
    }
    const { references } = this.filter.sources.state;
    const attached = [...references.values()].filter(
      (each) => pointsAtPath(each) && this.filter.includeName(each.target),
    );
    if (attached.length > 0)
      parts.push(
        `Attached earlier; read again what you need: ${[...new Set(attached.map(({ target }) => target))].slice(-40).join(', ')}`,
      );
    parts.push(planText(this.filter));
    if (this.filter.include(compacted.private))
      parts.push(labelled('summary', { of: 'your work so far' }, compacted.summary ?? ''));
    this.say(parts, []);
    return history.slice(split);
  }

  /** A step that is entered with `carry: brief` never had the others' history, so a summary must not bring it. */
  private carried(entries: HistoryEntry[]): HistoryEntry[] {
    const { chain, step } = this.task;
    if (chain.steps[step]?.carry !== 'brief') return entries;
    const latest = entries.findLast(({ event }) => event.type === 'user_message');
    return entries.filter((entry) => entry.step === step || entry === latest);
  }

  private async arrive(arrival: Arrival): Promise<void> {
    const trimmed = arrival.event.seq <= this.trimmedUpTo;
    this.say(
      [await briefing(this.filter, arrival, trimmed ? this.room / 4 : this.room)],
      referencesOf(this.filter, arrival),
    );
  }

  private async message({ seq, text, references }: EventOf<'user_message'>): Promise<void> {
    const room = (seq <= this.trimmedUpTo ? this.room / 4 : this.room) - estimateTokens(text);
    this.say([...(await renderReferences(this.filter, references, room)), text], references);
  }

  private reply(event: EventOf<'reply'>): void {
    this.siblings = event.calls.length;
    if (!this.filter.include(event.private)) {
      for (const call of event.calls) this.droppedCalls.add(call.id);
      return;
    }
    const block: Block = { seq: event.seq };
    if (!event.text.trim() && event.calls.length === 0) block.text = '(no reply)';
    if (event.seq <= this.trimmedUpTo && event.calls.some((call) => call.arguments.length > TRIMMED_ARGUMENT)) {
      block.arguments = event.calls.map((call) =>
        call.name === 'submit_plan' ? call.arguments : shortArguments(call),
      );
    }
    this.blocks.push(block);
  }

  private result(event: EventOf<'tool_result'>): void {
    if (this.droppedCalls.has(event.callId)) return;
    let text = event.text;
    if (!this.filter.include(event.private)) text = 'This result is private: only a local model can read it.';
    else if (event.name === 'ask_user') text = event.text;
    else if (event.seq <= this.trimmedUpTo && text.length > 200)
      text = '[Older output dropped to save room. Call again if you need it.]';
    else {
      const fresh = withoutRepeats(this.filter, event);
      text = clip(fresh, this.resultRoom / this.siblings);
      if (text === fresh) noteRead(this.filter, event);
    }
    this.blocks.push(text === event.text ? { seq: event.seq } : { seq: event.seq, text });
  }

  private close(rebuilt: boolean): void {
    const { state } = this.filter.sources;
    const ownPlan = state.plan?.by === 'agent' && state.plan.seq > (state.approvedPlan?.approval.seq ?? 0);
    const parts = ownPlan && !this.task.compactions.get(this.task.step)?.summary ? [] : [planText(this.filter)];
    if (rebuilt && this.filter.withheld) parts.push('Some earlier work is private, and was left out.');
    if (rebuilt && state.changes.length > 0 && this.blocks.some((block) => block.seq !== undefined)) {
      parts.push('Attached files are shown as they are now, with the edits so far.');
    }
    this.say(parts, []);
  }

  private say(parts: readonly string[], references: readonly Reference[]): void {
    const text = parts.filter(Boolean).join('\n\n');
    const images = imagesOf(this.filter, references);
    if (images.length > 0 && !this.model.vision) {
      this.filter.shortened.push(t('images, which it cannot see'));
      this.blocks.push({ text: `${text}\n\n[The user attached an image, which this model cannot see.]` });
    } else if (images.length > 0) this.blocks.push({ text: text || 'See the image.', images });
    else if (text) this.blocks.push({ text });
    this.room -= estimateTokens(text);
  }
}

function shortArguments(call: ToolCall): string {
  const entries = Object.entries(argumentsOf(call) ?? {});
  const shorten = (value: unknown): unknown =>
    typeof value === 'string' && value.length > TRIMMED_ARGUMENT ? '[dropped to save room]' : value;
  return JSON.stringify(Object.fromEntries(entries.map(([name, value]) => [name, shorten(value)])));
}
