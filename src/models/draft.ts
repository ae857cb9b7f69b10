import { randomInt } from 'node:crypto';
import type { CallOptions, ModelReply, ModelRequest, ToolCall, ToolSpec, Usage } from '../core/model';
import { estimateTokens } from '../core/tokens';
import { mendArguments } from './small-models/call-arguments';
import { callsWrittenAs, cutOffCall, mayBeCall } from './small-models/text-calls';

const ID_CHARACTERS = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789';
const THINK = { open: '<think>', close: '</think>' };

export type RawCall = Omit<ToolCall, 'id'>;

function freshCallId(): string {
  return Array.from({ length: 9 }, () => ID_CHARACTERS.charAt(randomInt(ID_CHARACTERS.length))).join('');
}

/** A reply while it streams, filled in by an adapter. */
export class Draft {
  thinking = '';
  readonly calls: RawCall[] = [];
  stop: ModelReply['stop'] = 'end';
  usage?: Usage;
  /** Whatever the adapter wants back with this reply. */
  replay?: unknown;
  private text = '';
  /** Text that is not shown yet, as it may be a call or the edge of a `<think>` tag. */
  private held = '';
  private phase: 'opening' | 'thinking' | 'thought' | 'speaking' = 'opening';
  private readonly tools: readonly ToolSpec[];

  constructor(
    { tools }: Pick<ModelRequest, 'tools'>,
    private readonly onDelta: CallOptions['onDelta'],
  ) {
    this.tools = tools;
  }

  get hasText(): boolean {
    return this.phase !== 'opening' || this.held !== '';
  }

  addThinking(delta: string): void {
    if (!delta) return;
    this.thinking += delta;
    this.onDelta?.('thinking', delta);
  }

  addText(delta: string): void {
    if (this.phase === 'speaking') return this.show(delta);
    this.held += delta;
    if (this.phase === 'opening' && this.held.trimStart().startsWith(THINK.open)) {
      this.held = this.held.trimStart().slice(THINK.open.length);
      this.phase = 'thinking';
    }
    if (this.phase === 'thinking' && !this.leaveThinking()) return;
    if (this.phase === 'thought') this.held = this.held.trimStart();
    if (THINK.open.startsWith(this.held.trimStart()) || (this.tools.length > 0 && mayBeCall(this.held))) return;
    this.release();
  }

  /** `owner` names the model and account that may get the replay back. */
  async finish(owner: string, estimateInput: () => number): Promise<ModelReply> {
    if (this.phase === 'thinking') this.addThinking(this.take());
    const written = await this.writtenCalls();
    if (written.length === 0) this.release();
    const raw = this.stop === 'refusal' ? [] : [...this.calls, ...written];
    const calls = await Promise.all(raw.map((call) => this.settle(call)));
    const { text, thinking, stop } = this;
    const reply: ModelReply = { text, calls, stop, usage: this.usage ?? this.estimate(estimateInput(), calls) };
    if (thinking) reply.thinking = thinking;
    if (this.replay !== undefined && written.length === 0) reply.replay = { owner, data: JSON.stringify(this.replay) };
    return reply;
  }

  private take(length = this.held.length): string {
    const taken = this.held.slice(0, length);
    this.held = this.held.slice(taken.length);
    return taken;
  }

  private show(delta: string): void {
    if (!delta) return;
    this.text += delta;
    this.onDelta?.('text', delta);
  }

  private release(): void {
    this.phase = 'speaking';
    this.show(this.take());
  }

  /** Servers that do not parse a model's reasoning pass it on in the text, between tags. */
  private leaveThinking(): boolean {
    const end = this.held.indexOf(THINK.close);
    const edge = this.held.indexOf('<', Math.max(0, this.held.length - THINK.close.length));
    this.addThinking(this.take([end, edge].find((at) => at >= 0)));
    if (end < 0) return false;
    this.take(THINK.close.length);
    this.phase = 'thought';
    return true;
  }

  private async writtenCalls(): Promise<RawCall[]> {
    if (this.held === '' || this.tools.length === 0 || this.stop === 'refusal') return [];
    if (this.stop === 'length') return cutOffCall(this.held, this.tools);
    return this.calls.length === 0 ? callsWrittenAs(this.held, this.tools) : [];
  }

  private async settle({ name, arguments: written }: RawCall): Promise<ToolCall> {
    const tool = this.tools.find((offered) => offered.name === name);
    return {
      id: freshCallId(),
      name,
      arguments: this.stop === 'length' ? written : await mendArguments(written, tool),
    };
  }

  private estimate(input: number, calls: ToolCall[]): Usage {
    const output = estimateTokens(this.thinking + this.text + calls.map((call) => call.name + call.arguments).join(''));
    return { input, output, cacheRead: 0, cacheWrite: 0, estimated: true };
  }
}
