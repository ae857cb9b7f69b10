import type { Chain } from '../../src/core/definitions';
import { type EventDraft, JOURNAL_VERSION, RunEvent } from '../../src/core/events';
import type { Plan } from '../../src/core/plan';
import { defaultStep } from '../../src/definitions/chains';

export type Draft = EventDraft & { task?: string };

export const chainOf = (agent: string): Chain => ({
  name: agent,
  description: '',
  start: agent,
  variables: {},
  steps: { [agent]: defaultStep(agent) },
  limits: {},
});

export const PLAN: Plan = {
  title: 'Round totals',
  summary: 'Totals have fractions of a cent.',
  files: [{ path: 'src/cart.js', action: 'edit', lines: '15-18' }],
  steps: [
    { text: 'Round once.', done: false },
    { text: 'Add a test.', done: false },
  ],
  constraints: [],
  decisions: [],
  protect: [],
  forbid: [],
  checks: ['npm test'],
};

const speaker = { step: 'planner', agent: 'planner', model: 'cloud/model' };

export const request = (task = 'main'): Draft => ({ type: 'request', task, ...speaker, blocks: [], tokens: 10 });

export function reply(text: string, calls: [id: string, name: string, args: unknown][] = [], task = 'main'): Draft {
  return {
    type: 'reply',
    task,
    ...speaker,
    text,
    calls: calls.map(([id, name, args]) => ({
      id,
      name,
      arguments: typeof args === 'string' ? args : JSON.stringify(args),
    })),
    stop: 'end',
    usage: { input: 100, output: 20, cacheRead: 0, cacheWrite: 0 },
    cost: null,
    ms: 5,
  };
}

export function result(callId: string, text: string, outcome: 'ok' | 'refused' = 'ok', task = 'main'): Draft {
  return { type: 'tool_result', task, step: 'planner', callId, name: 'read_file', text, outcome };
}

export const said = (text: string): Draft[] => [{ type: 'user_message', text, references: [] }, { type: 'delivered' }];

/** A whole run's events, numbered and checked as a journal's are. */
export function journalOf(title: string, drafts: Draft[]): RunEvent[] {
  const start: Draft = {
    type: 'run_started',
    version: JOURNAL_VERSION,
    title,
    chain: chainOf('planner'),
    variables: {},
  };
  return [start, ...drafts].map((draft, index) =>
    RunEvent.parse({ task: 'main', time: Date.now(), seq: index + 1, ...draft }),
  );
}

/** Messages, replies with code and 2 KB reads, until there are `events` events. */
export function longRun(events: number): Draft[] {
  const drafts: Draft[] = [];
  for (let turn = 1; drafts.length < events; turn++) {
    const id = String(turn).padStart(9, '0');
    drafts.push(
      ...said(`Question ${turn}`),
      request(),
      reply('I will read it.', [[id, 'read_file', { path: `src/file${turn}.js` }]]),
      result(id, 'export const value = 1;\n'.repeat(85)),
      request(),
      reply(`Answer ${turn}: **this** is how.\n\n\`\`\`js\n${'const total = sum(items) * 2;\n'.repeat(8)}\`\`\``),
      { type: 'turn_ended' },
    );
  }
  return [...drafts, { type: 'status', status: 'done' }];
}
