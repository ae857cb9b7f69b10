/** What the scripted model says: text, or one tool call. */
export interface Reply {
  text?: string;
  tool?: string;
  input?: object;
}

/** Its window never fills. */
export const MODEL = 'model';
export const SMALL_MODEL = 'small';
export const REQUEST = 'Go through the project and say what you find.';

/** Agents that each hand to the next, and all hold `read_file`. */
export const RELAY = ['ash', 'birch', 'cedar', 'elm', 'fir'] as const;
export const READER = 'reader';
export const READ_FILE = { name: 'read_file', description: 'Read a text file.' };

export const instructionsOf = (agent: string): string => `You are ${agent}. Do your part of the work.`;
export const notePath = (index: number): string => `notes/note${index}.txt`;

/** 2 KB that no other note shares. */
export function noteText(index: number): string {
  const line = (number: number): string => `Note ${index}, line ${number}: the total is "rounded" once, after tax`;
  return Array.from({ length: 32 }, (_, number) => `${line(number).padEnd(63, '.')}\n`).join('');
}

export const reads = (count: number, notes = count): Reply[] =>
  Array.from({ length: count }, (_, index) => ({ tool: READ_FILE.name, input: { path: notePath(index % notes) } }));

/** One fresh run, to its last reply. */
export interface Job {
  url: string;
  folder: string;
  /** Where a contender keeps whatever it stores. */
  home: string;
  team: 'relay' | typeof READER;
  streamed: boolean;
  checkpointed: boolean;
}

export type ContenderMethods = { run(job: Job): Promise<unknown> };

/** Agents, clients and graphs are built once, as an application would build them. */
export function perSetup<Built>(build: (job: Job) => Built): (job: Job) => Built {
  const built = new Map<string, Built>();
  return (job) => {
    const key = JSON.stringify(job);
    const found = built.get(key) ?? build(job);
    built.set(key, found);
    return found;
  };
}
