import { readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { type Line, MB, median, megabytes, rounded, spread, under } from '../figures';
import { hasSqlite } from '../peers';
import { type ContenderMethods, instructionsOf, type Job, READER, RELAY, type Reply, reads } from '../scenario';
import type { Stage } from '../stage';
import { readerFiles, relayFiles } from '../workspaces';

interface Contender {
  name: string;
  program: 'baton' | 'floor' | 'agents' | 'swarm';
  streamed: boolean;
  checkpointed: boolean;
}

interface Entry extends Contender {
  run: ContenderMethods['run'];
  samples: number[];
}

const contender = (program: Contender['program'], streamed = true): Contender => ({
  name: streamed ? program : `${program} unstreamed`,
  program,
  streamed,
  checkpointed: false,
});

/** Baton always streams. The libraries also run without, which is less work, and must be beaten either way. */
const CONTENDERS = [
  contender('baton'),
  contender('floor'),
  contender('agents'),
  contender('agents', false),
  contender('swarm'),
  contender('swarm', false),
];
const CHECKPOINTED: Contender = { ...contender('swarm', false), name: 'swarm with SQLite', checkpointed: true };
const LAST_STEPS = 20;

function enter(stage: Stage, entrant: Contender): Entry {
  const baton = entrant.program === 'baton' ? stage.baton() : undefined;
  const peer = baton ? undefined : stage.peer(entrant.program);
  return { ...entrant, samples: [], run: async (job) => baton?.call('run', job) ?? peer?.call('run', job) };
}

/** The order turns and flips, so that none always comes first or follows the same one. */
function inTurn(entries: Entry[], round: number): Entry[] {
  const first = round % entries.length;
  const turned = [...entries.slice(first), ...entries.slice(0, first)];
  return round % 2 === 0 ? turned : turned.reverse();
}

function compare(what: string, entries: Entry[], timesFloor: number): Line[] {
  const [baton, floor, ...libraries] = entries;
  if (!baton || !floor) throw new Error('Baton and the floor come first.');
  const own = median(baton.samples);
  const ratio = own / median(floor.samples);
  return [
    {
      what,
      figure: spread(baton.samples),
      peers: libraries.map(({ name, samples }) => `${name} ${spread(samples)}`).join('; '),
      target: 'ahead of both',
      met: libraries.every(({ samples }) => own < median(samples)),
    },
    {
      what: `${what}, against the floor`,
      figure: `${rounded(ratio)} times`,
      peers: `bare openai loop ${spread(floor.samples)}`,
      target: `at most ${timesFloor} times`,
      met: ratio <= timesFloor,
    },
  ];
}

function handoffs({ program }: Contender): Reply[] {
  return RELAY.slice(1).map((to) =>
    program === 'baton' || program === 'floor'
      ? { tool: 'handoff', input: { to, brief: 'My part is done. Carry on from here.' } }
      : { tool: `transfer_to_${to}`, input: {} },
  );
}

export async function handoffGap(stage: Stage): Promise<Line[]> {
  const [warmUp, rounds] = stage.size([100, 200], [3, 5]);
  const place = stage.place(relayFiles());
  const entries = CONTENDERS.map((entrant) => enter(stage, entrant));
  for (let round = 0; round < warmUp + rounds; round++) {
    for (const entry of inTurn(entries, round)) {
      const job: Job = { ...place, team: 'relay', streamed: entry.streamed, checkpointed: false };
      const { gaps, bodies } = await stage.play(handoffs(entry), () => entry.run(job));
      if (!bodies[0]?.includes(instructionsOf(RELAY[4])))
        throw new Error(`${entry.name} did not reach the last agent.`);
      if (bodies[0].includes('"stream":true') !== entry.streamed) throw new Error(`${entry.name} is misnamed.`);
      if (round >= warmUp) entry.samples.push(...gaps);
    }
  }
  return compare('handoff gap', entries, 1.3);
}

function bytesIn(folder: string): number {
  const found = readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((path) => statSync(join(folder, path)));
  return found.reduce((sum, stats) => sum + (stats.isFile() ? stats.size : 0), 0);
}

export async function timePerStep(stage: Stage): Promise<Line[]> {
  const [warmUp, steps, rounds] = stage.size([100, 500, 3], [3, 25, 1]);
  const folder = stage.folder(readerFiles(steps));
  const entries = [...CONTENDERS, ...(hasSqlite() ? [CHECKPOINTED] : [])].map((entrant) => enter(stage, entrant));
  const disk = new Map<string, number>();
  const read = async ({ name, run, streamed, checkpointed }: Entry, length: number): Promise<number[]> => {
    const job: Job = { url: stage.url, folder, home: stage.folder(), team: READER, streamed, checkpointed };
    const { gaps, bodies } = await stage.play(reads(length), () => run(job));
    const results = bodies[0]?.match(/, line 31:/g)?.length;
    if (results !== length) throw new Error(`The last request of ${name} holds ${results} of ${length} results.`);
    disk.set(name, bytesIn(job.home));
    rmSync(job.home, { recursive: true });
    return gaps;
  };
  for (const entry of entries) await read(entry, warmUp);
  for (let round = 0; round < rounds; round++) {
    for (const entry of inTurn(entries, round)) entry.samples.push(...(await read(entry, steps)).slice(-LAST_STEPS));
  }
  const [own = Number.NaN, theirs] = [disk.get('baton'), disk.get(CHECKPOINTED.name)];
  return [
    ...compare(`time per step at step ${steps}, 2 KB reads`, entries, 1.2),
    {
      what: 'disk for that run',
      figure: megabytes(own),
      peers: `${CHECKPOINTED.name} ${theirs === undefined ? 'not measured: better-sqlite3 is not built' : megabytes(theirs)}`,
      ...under(5, 'MB', own / MB),
    },
  ];
}
