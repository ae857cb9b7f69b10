import assert from 'node:assert/strict';
import { join } from 'node:path';
import { calls, edit, plan } from '../chains/rig';
import { commitAll } from '../checkout/project';
import { scriptedAgent } from '../outside-agents/scripted-agent';
import { ended, useScene } from './scene';

describe('checkouts and races, in the CLI', () => {
  const scene = useScene();
  const start = (more: object, ...flags: string[]) => {
    scene.write('a.txt', 'old\n');
    scene.server.script = ({ model, tools, turn }) => {
      if (tools.includes('submit_plan')) return calls(plan({ files: [{ path: 'a.txt', action: 'edit' }], ...more }));
      return turn === 0 ? calls(edit('a.txt', 'old', `by ${model}`)) : { text: 'Done.' };
    };
    return scene.baton('run', 'Go', '--yes', '--json', '--model', 'chat/planner', ...flags);
  };

  it('leaves a race with no proven attempt to the user, who compares them and picks one', async () => {
    const outcome = ended(await start({ checks: ['true'] }, '--race', 'chat/implementer'), 3, {
      waiting_for: 'choice',
    });
    const { attempts } = outcome.events.at(-1);
    assert.deepEqual(
      new Set(outcome.events.flatMap(({ type, run }) => (type === 'verdict' ? run : []))),
      new Set(attempts.map(({ run }) => run)),
    );
    assert.match(ended(await scene.baton('apply'), 2).stderr, /Choose one[^]*chat\/implementer.*Clean/);
    assert.match((await scene.baton('diff', '--run', attempts[1].run)).stdout, /\+by implementer/);
    assert.equal(scene.read('a.txt'), 'old\n');
    assert.equal(ended(await scene.baton('apply', '--run', attempts[1].run), 0).stdout, 'Applied a.txt\n');
    assert.equal(scene.read('a.txt'), 'by implementer\n');
  });

  it('races an outside agent, whose proven change lands', async () => {
    const agent = scriptedAgent(join(scene.env.BATON_HOME!, 'agent'));
    agent.play([[{ write: { 'a.txt': 'by the agent\n' } }]]);
    const flags = ['--acp', `small=${agent.command}`, '--race', 'acp/small'];
    ended(await start({ proof: ['grep -q agent a.txt'] }, ...flags), 0, { verdict: 'clean' });
    assert.equal(scene.read('a.txt'), 'by the agent\n');
  });

  it('redoes the attempt that an escalation took back only when told to', async () => {
    ended(await start({ proof: ['grep -q implementer a.txt'] }, '--escalate', 'chat/implementer'), 0);
    assert.match(ended(await scene.baton('redo'), 3).stderr, /attempt that failed[^]*baton redo --run \S+ --yes/);
    assert.match(ended(await scene.baton('redo', '--yes'), 1).stdout, /^Left a\.txt/);
  });

  it('passes over a run that only verified, when no run is named', async () => {
    commitAll(scene.cwd);
    const { run } = ended(await start({ checks: ['true'] }), 0).events.at(-1);
    ended(await scene.baton('verify', '--check', 'true'), 0);
    const { stdout, stderr } = await scene.baton('diff');
    assert.match(stdout, /\+by planner/);
    assert.ok(stderr.includes(run), stderr);
    ended(await scene.baton('undo', '--json'), 0, { run, restored: ['a.txt'] });
    ended(await scene.baton('redo', '--json'), 0, { run, restored: ['a.txt'] });
  });

  it('escalates a finished run when asked, and applies it with a conflict', async () => {
    ended(await start({ proof: ['grep -q implementer a.txt'] }, '--isolate'), 1, { verdict: 'failed' });
    const { stderr } = ended(await scene.baton('resume', '--escalate', 'chat/implementer'), 0);
    assert.match(
      stderr,
      /Proven[^]*baton apply --run[^]*Attempts\n.*chat\/planner.*Failed.*\n.*chat\/implementer.*Proven/,
    );
    scene.write('a.txt', 'mine\n');
    ended(await scene.baton('apply', '--json'), 1, { conflicts: ['a.txt'] });
    assert.match(scene.read('a.txt'), /^<<<<<<<.*\nmine\n=======\nby implementer\n>>>>>>>/);
    scene.write('a.txt', 'resolved\n');
    ended(await scene.baton('apply', '--json'), 0, { conflicts: [] });
  });
});
