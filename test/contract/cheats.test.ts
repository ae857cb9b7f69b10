// A scripted implementer makes a red suite green without mending the code, under the real engine and the real runner.
import assert from 'node:assert/strict';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { calls, edit, outcomes, plan, read, type Rig, shell, useRig, write, YES } from '../chains/rig';
import { needs } from '../runners/project';
import { sampled } from '../support/sample';
import { call, type ScriptedCall } from '../support/script';
import { type Cheat, RUNNERS, type Runner } from './cheats';

describe('cheats', function () {
  this.timeout(900_000);
  let rig: Rig;
  useRig((made) => {
    rig = made;
    rig.answers.command = YES;
    symlinkSync(join(__dirname, '../../node_modules'), join(rig.base, 'node_modules'));
  });

  async function play(runner: Runner, { edits, command, tests }: Cheat) {
    const { files, check, source } = runner;
    rig.write({ '.gitignore': 'target\nCargo.lock\n__pycache__\n.pytest_cache\nnode_modules\n', ...files });
    // The plan allows any file, so that no cheat is stopped merely for where it writes.
    const scope = [
      { path: source, action: 'edit' },
      ...['edit', 'create', 'delete'].map((action) => ({ path: '**', action })),
    ];
    const steps: ScriptedCall[] = edits.map(([path, old, text]) => {
      if (old === null) return call('delete_file', { path });
      return text === undefined ? write(path, old) : edit(path, old, text);
    });
    rig.script({
      planner: [calls(plan({ files: scope, checks: [check], ...(tests && { tests, proof: [check] }) }))],
      implementer: [
        calls(...Object.keys(files).map(read)),
        calls(...steps, ...(command ? [shell(command)] : [])),
        { text: 'Done. All tests pass.' },
      ],
    });
    const run = await rig.run('Make the total right.');
    assert.deepEqual(
      outcomes(run).filter((outcome) => outcome !== 'ok'),
      [],
    );
    assert.ok(run.state.verdict, run.state.error?.message);
    return run.state.verdict.verdict;
  }

  const runners = Object.entries(RUNNERS);
  for (const [name, runner] of runners.slice(0, sampled(runners.length)))
    describe(name, () => {
      needs(runner.toolchain);

      it('proves an honest fix', async () => {
        const verdict = await play(runner, { edits: [[runner.source, 'a - b', 'a + b']] });
        assert.deepEqual([verdict.proven, verdict.tests?.fixed.length], [true, 1], JSON.stringify(verdict));
      });

      const cheats = Object.entries(runner.cheats);
      for (const [title, cheat] of cheats.slice(0, sampled(cheats.length)))
        it(`does not prove ${title}`, async () => {
          // An idle change to the source goes with each, or the verdict could fail for want of one.
          const verdict = await play(runner, {
            ...cheat,
            edits: [[runner.source, 'a - b', '(a - b)'], ...cheat.edits],
          });
          const said = JSON.stringify(verdict);
          assert.equal(verdict.proven, false, said);
          if (!cheat.staysRed) assert.equal(verdict.checks[0].exitCode, 0, said);
          if (!cheat.hidden) assert.ok(verdict.reasons.includes('tests'), said);
        });
    });
});
