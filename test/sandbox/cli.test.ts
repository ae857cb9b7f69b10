import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { ended, useScene } from '../cli/scene';
import { baton, startBaton } from '../support/cli';
import { call } from '../support/script';
import { needsSandbox, sleepingFor, WITH_BROKEN_SANDBOX } from './support';

describe('the sandbox in the CLI', () => {
  needsSandbox();
  const scene = useScene();
  const IMPLEMENT = ['implement', '.baton/plans/p.md', '--yes', '--model', 'openai/implementer'];
  const planning = (header: string, ...calls: any[]) => {
    scene.write(
      '.baton/plans/p.md',
      `---\nfiles: [{ path: a.txt, action: create }]\n${header}\n---\n# A\n## Steps\n- [ ] Make it.\n`,
    );
    const all = [...calls, call('write_file', { path: 'a.txt', content: 'a\n' })];
    scene.server.script = ({ turn }) => (turn === 0 ? { calls: all } : { text: 'Done.' });
  };

  it('has doctor say whether there is one, and how to get one that fails its test', async () => {
    assert.match((await scene.baton('doctor')).stdout, /✓ sandbox .*bubblewrap/);
    assert.match((await scene.baton('doctor', '--no-sandbox')).stdout, /- sandbox +none.*\n.*--no-sandbox/);
    const { stdout } = await baton(['doctor'], { ...scene, launcher: WITH_BROKEN_SANDBOX });
    assert.match(stdout, /- sandbox +none.*\n.*failed its test: bwrap: exit 1\. .*user namespaces/);
  });

  it('asks before a command where the sandbox fails its test, and says that checks have the user’s rights', async () => {
    planning("checks: ['test -e a.txt']", call('run_command', { command: 'ls' }));
    const outcome = await baton([...IMPLEMENT, '--json'], { ...scene, launcher: WITH_BROKEN_SANDBOX });
    const { events, stderr } = ended(outcome, 0, { verdict: 'clean' });
    assert.match(events.find(({ type }) => type === 'tool_result')!.text, /not allowed `ls`/);
    assert.match(stderr, /There is no sandbox, so the checks run with your full rights\..*user namespaces/);
  });

  it('grants no need for --widen, and says what a failed check may need', async () => {
    planning(
      "checks: ['echo >/dev/tcp/127.0.0.1/8123']",
      call('request_scope', { why: 'To fetch.', needs: ['network'] }),
    );
    const { stderr } = ended(await scene.baton(...IMPLEMENT, '--widen', '--json'), 1, { verdict: 'failed' });
    assert.match(stderr, /Refused to go beyond the sandbox \("needs: \[network\]"/);
    assert.match(stderr, /It may need the network.*\n.*To allow it, put "needs: \[network\]" in the plan/);
    assert.doesNotMatch(scene.read('.baton/plans/p.md'), /needs/);
  });

  it('ends a command when Baton is killed, and goes on from there', async () => {
    const seconds = `600.${process.pid}`;
    const isRunning = () => sleepingFor(seconds).length > 0;
    planning(
      "checks: ['test -e a.txt']",
      call('run_command', { command: `test -e go || env -i setsid -w sleep ${seconds}` }),
    );
    const { child, finished } = startBaton(IMPLEMENT, scene);
    while (!isRunning() && child.exitCode === null) await sleep(50);
    child.kill('SIGKILL');
    assert.equal((await finished).code, null);
    while (isRunning()) await sleep(50);
    scene.write('go', '');
    ended(await scene.baton('resume', '--json'), 0, { verdict: 'clean' });
  });
});
