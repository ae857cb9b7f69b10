import { execFile } from 'node:child_process';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { now } from '../child';
import { type Line, median, rounded, spread } from '../figures';
import { MODEL, REQUEST } from '../scenario';
import { PROJECT, type Stage } from '../stage';
import { commitAll } from '../workspaces';

const TIMES_BARE = 2;

/** From the start of the process until the server holds its first model request, in the example project. */
export async function launch(stage: Stage): Promise<Line[]> {
  const [warmUp, rounds] = stage.size([3, 21], [1, 2]);
  const cwd = stage.folder();
  cpSync(join(PROJECT, 'examples/cart'), cwd, { recursive: true });
  commitAll(cwd, stage.env);
  const time = async (args: string[]): Promise<number> => {
    const { arrivals, value: started } = await stage.play([], async () => {
      const started = now();
      await promisify(execFile)(process.execPath, args, { cwd, env: stage.env });
      return started;
    });
    return Math.min(...arrivals) - started;
  };
  const cli = [
    join(PROJECT, 'dist/cli.js'),
    'run',
    REQUEST,
    '--endpoint',
    `bench=${stage.url}`,
    '--model',
    `bench/${MODEL}`,
  ];
  const bare = [stage.program('bare-launch'), stage.url];
  const [own, theirs]: [number[], number[]] = [[], []];
  for (let round = 0; round < warmUp + rounds; round++) {
    own.push(await time(cli));
    theirs.push(await time(bare));
  }
  const ratio = median(own.slice(warmUp)) / median(theirs.slice(warmUp));
  return [
    {
      what: 'CLI launch to first request',
      figure: `${spread(own.slice(warmUp))}, ${rounded(ratio)} times; the very first, before its compiled code is kept, ${rounded(own[0] ?? 0)} ms`,
      peers: `bundled bare openai script ${spread(theirs.slice(warmUp))}`,
      target: `at most ${TIMES_BARE} times`,
      met: ratio <= TIMES_BARE,
    },
  ];
}
