import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { CLI } from '../support/cli';

export type Event = Record<string, any>;

/** Baton puts its questions only to a terminal. */
const AT_A_TERMINAL = ['--import', 'data:text/javascript,process.stdin.isTTY=true'];
const PROMPT = /(?:\[l\]ater|Ctrl-D to pause\)): $/;
/** How often the user tells a run that has reached a limit, or seems stuck, to go on. */
const PATIENCE = 3;

/** What the user types. Undefined leaves the run paused, as for every question that is not listed here. */
function answerTo({ kind, limit }: Event, earlier: Event[]): string | undefined {
  if (['approval', 'scope', 'command'].includes(kind)) return 'yes';
  if (kind === 'question') return 'The request says all that I know. Use your own judgement.';
  if (['write', 'host', 'trust'].includes(kind)) return 'no';
  const stuck = (each: string) => ['limit', 'rut', 'circle'].includes(each);
  const patient = earlier.filter((question) => stuck(question.kind)).length < PATIENCE;
  return stuck(kind) && patient && limit !== 'cost' && limit !== 'price' ? 'yes' : undefined;
}

/** Runs the CLI to its end as a person at a terminal would. What it prints for that person is appended to `log`. */
export async function runAsUser(
  args: string[],
  { cwd, env, log }: { cwd: string; env: NodeJS.ProcessEnv; log: string },
): Promise<{ events: Event[]; progress: string }> {
  const child = spawn(process.execPath, [...AT_A_TERMINAL, CLI, ...args, '--json'], { cwd, env });
  const events: Event[] = [];
  const asked: Event[] = [];
  let [progress, answered, prompted] = ['', 0, false];
  // The event and the prompt come by separate pipes, in either order.
  const reply = () => {
    if (!prompted || answered === asked.length) return;
    prompted = false;
    const answer = answerTo(asked[answered], asked.slice(0, answered++));
    appendFileSync(log, `${answer ?? '^D'}\n`);
    if (answer === undefined) child.stdin.end();
    else child.stdin.write(`${answer}\n`);
  };
  createInterface(child.stdout).on('line', (line) => {
    const event = JSON.parse(line);
    events.push(event);
    if (event.type === 'asked') asked.push(event.question);
    reply();
  });
  child.stderr.setEncoding('utf8').on('data', (text) => {
    appendFileSync(log, text);
    progress += text;
    prompted ||= PROMPT.test(progress.slice(-200)) || text.split('\n').some((line) => PROMPT.test(line));
    reply();
  });
  child.stdin.on('error', () => {});
  await once(child, 'close');
  return { events, progress };
}
