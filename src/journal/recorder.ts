import { type EventDraft, type EventOf, type LiveEvent, MAIN_TASK, RunEvent } from '../core/events';
import type { RunState } from '../core/state';
import type { Blobs } from '../core/workspace';
import { fold } from './fold';
import type { Journal } from './journal';

type Listener = (event: RunEvent | LiveEvent) => void;

/** Events that must survive a power cut: intent before an effect, the effect's end, and what the user said. */
const DURABLE: ReadonlySet<RunEvent['type']> = new Set([
  'effect_started',
  'effect_ended',
  'user_message',
  'reverting',
  'reverted',
  'redone',
  'applying',
  'applied',
  'checkout_discarded',
]);

/** The only way in which a run changes: an event is journalled, folded into the state, and then sent to listeners. */
export class Recorder {
  readonly blobs: Blobs;
  private readonly listeners = new Set<Listener>();
  private holds = 0;

  constructor(
    readonly state: RunState,
    readonly journal: Journal,
    /** Takes the user's keys out of a text. */
    readonly redact: (text: string) => string,
    private readonly onListenerError: (error: unknown) => void,
  ) {
    this.blobs = journal.blobs;
  }

  /** Takes the run's lock until the returned function is called. Holds nest. */
  hold(): () => void {
    for (const event of this.journal.beginWriting()) this.accept(event);
    this.holds += 1;
    return () => {
      this.holds -= 1;
      if (this.holds === 0) this.journal.endWriting();
    };
  }

  holding(act: () => void): void {
    const release = this.hold();
    try {
      act();
    } finally {
      release();
    }
  }

  record<Draft extends EventDraft>(draft: Draft, task: string = MAIN_TASK): EventOf<Draft['type']> {
    // On Node 20, adding fields with a spread is slow, and this runs for every event.
    let event: RunEvent = Object.assign({}, draft as EventDraft, {
      seq: this.state.events.length + 1,
      time: Date.now(),
      task,
    });
    const line = JSON.stringify(event);
    const holdsKey = this.redact(line) !== line;
    if (holdsKey) {
      event = RunEvent.parse(
        JSON.parse(line, (_key, value: unknown) => (typeof value === 'string' ? this.redact(value) : value)),
      );
    }
    const isDurable = DURABLE.has(event.type);
    // Files change after such an event, and could not be restored if it were one that no reader accepts.
    if (isDurable && !holdsKey) RunEvent.parse(JSON.parse(line));
    this.journal.append(event, isDurable, holdsKey ? undefined : line);
    this.accept(event);
    return event as EventOf<Draft['type']>;
  }

  /** Reads what another process has added. */
  sync(): void {
    for (const event of this.journal.read()) this.accept(event);
  }

  subscribe(listener: Listener): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  /** Sends an event to the listeners. An error in one of them never reaches the run. */
  announce(event: RunEvent | LiveEvent): void {
    for (const listener of this.listeners) {
      try {
        listener(event);
      } catch (error) {
        this.onListenerError(error);
      }
    }
  }

  private accept(event: RunEvent): void {
    fold(this.state, event);
    this.announce(event);
  }
}
