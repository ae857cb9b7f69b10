import { measureChat } from '../chat';
import { count, type Line, rounded, under } from '../figures';
import { PROBE } from '../probe';
import { measureRepository } from '../repository';
import type { Stage } from '../stage';
import { measureTable } from '../table';
import { tenfold } from './growth';

interface Measure {
  name: string;
  value: number;
  unit: string;
}

/** By the start of a measure's name. */
type Targets = Record<string, number>;

const TIMES_BASELINE: Targets = { search: 1.5, snapshot: 2, 'changes after a command': 2 };
const CHAT_LIMITS: Targets = {
  '@ completion': 50,
  reopening: 500,
  'tasks over 50 ms': 1,
  'longest wait of the extension host': 50,
};

const plain = ({ name, value, unit }: Measure): Line => ({ what: name, figure: `${rounded(value)} ${unit}` });

/** A renamed measure must not lose its target unnoticed. */
function withTargets<Kind extends Measure>(measures: Kind[], targets: Targets): [Kind, number | undefined][] {
  const lost = Object.keys(targets).find((start) => !measures.some(({ name }) => name.startsWith(start)));
  if (lost) throw new Error(`No measure starts with "${lost}".`);
  return measures.map((measure) => [
    measure,
    Object.entries(targets).find(([start]) => measure.name.startsWith(start))?.[1],
  ]);
}

export async function repository(stage: Stage): Promise<Line[]> {
  const size = stage.size(10_000, 1000);
  const measures = await measureRepository([size, size * 10]);
  const [small, large] = [measures.slice(0, measures.length / 2), measures.slice(measures.length / 2)];
  return withTargets(large, TIMES_BASELINE).flatMap(([measure, times], index): Line[] => {
    const ratio = measure.value / measure.baseline;
    const line = {
      what: measure.name,
      figure: `${plain(measure).figure}, ${rounded(ratio)} times`,
      peers: `${rounded(measure.baseline)} ${measure.unit}`,
    };
    if (times === undefined) return [line];
    const what = `files, from ${count(size)}: ${measure.name.replace(/ against .*/, '')}`;
    return [
      { ...line, target: `at most ${times} times`, met: ratio <= times },
      tenfold(what, [small[index]?.value ?? Number.NaN], [measure.value]),
    ];
  });
}

export async function chat(stage: Stage): Promise<Line[]> {
  return withTargets(await measureChat(stage.folder(PROBE)), CHAT_LIMITS).map(([measure, limit]) => ({
    ...plain({ ...measure, name: `chat: ${measure.name}` }),
    ...(limit !== undefined && under(limit, measure.unit, measure.value)),
  }));
}

export async function dataTable(): Promise<Line[]> {
  return (await measureTable()).map(plain);
}
