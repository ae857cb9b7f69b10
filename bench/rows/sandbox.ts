import { count, type Line, median, rounded, spread } from '../figures';
import type { Stage } from '../stage';
import { agentFile, codeFiles, commitAll } from '../workspaces';

const ADDED_MS = 100;
/** Two timings of the same work differ by about this much. */
const SAME = 1.2;
/** The first commands also test the sandbox and read git's history. */
const WARM_UP = 3;
const TURNS = 3;

/** A git repository with a private file. */
function repositoryOf(stage: Stage, files: number): string {
  const folder = stage.folder({
    ...codeFiles(files),
    ...agentFile('runner', 'tools: [run_command, edit_file]'),
    '.gitignore': '.env\n',
    '.env': 'TOKEN=value-of-the-benchmark\n',
  });
  commitAll(folder, stage.env);
  return folder;
}

/** The time from the model's call of `true` to its result. */
async function commandTimes(stage: Stage, folder: string, sandbox: boolean, writes: boolean): Promise<number[]> {
  const home = stage.folder({ 'config.yaml': `sandbox: ${sandbox}\nallow: ${writes ? "['true']" : '[]'}\n` });
  const replies = Array.from({ length: WARM_UP + stage.size(30, 3) }, (_, index) => ({
    tool: 'run_command',
    input: { command: `true ${index}`, writes },
  }));
  const baton = stage.baton();
  const work = { url: stage.url, folder, home, team: 'runner', sandbox };
  return (await stage.play(replies, () => baton.call('commands', work))).value.slice(WARM_UP);
}

export async function sandboxCost(stage: Stage): Promise<Line[]> {
  const [few, many] = [100, stage.size(100_000, 6000)];
  const [smallFolder, largeFolder] = [repositoryOf(stage, few), repositoryOf(stage, many)];
  const [bare, work, small, large]: [number[], number[], number[], number[]] = [[], [], [], []];
  // They take turns, as a shared machine's speed drifts by more than the differences between them.
  for (let turn = 0; turn < stage.size(TURNS, 1); turn++) {
    bare.push(...(await commandTimes(stage, smallFolder, false, true)));
    work.push(...(await commandTimes(stage, smallFolder, true, true)));
    small.push(...(await commandTimes(stage, smallFolder, true, false)));
    large.push(...(await commandTimes(stage, largeFolder, true, false)));
  }
  const added = median(work) - median(bare);
  const ratio = median(large) / median(small);
  return [
    {
      what: 'what the sandbox adds to a command',
      figure: `${rounded(added)} ms: ${spread(bare)} to ${spread(work)}`,
      target: `at most ${ADDED_MS} ms`,
      met: added <= ADDED_MS,
    },
    {
      what: `a look in ${count(many)} files, against one in ${count(few)}`,
      figure: `${rounded(ratio)} times: ${spread(small)} to ${spread(large)}`,
      target: `the same, or at most ${SAME} times`,
      met: ratio <= SAME,
    },
  ];
}
