import { usage } from '../arguments';
import { type Context, openRunWithChanges } from '../context';
import { DONE, type Result } from '../outcome';
import { confirms } from '../read-line';
import { print, printJson, say } from '../terminal';
import { masked } from '../../privacy/redact';

/** With `--json`, it prints one object and no result line. */
export async function diff(context: Context): Promise<undefined> {
  const { engine, flags, guard } = context;
  const run = openRunWithChanges(context);
  if (flags.json) {
    engine.privacy.refresh();
    const patch = await run.patch((path) => !engine.privacy.isPrivate(path));
    printJson(await masked({ run: run.state.id, diff: patch.toString() }, guard));
    return;
  }
  const patch = await run.patch();
  if (patch.length === 0) say(`Run ${run.state.id} has no changes.`);
  // A terminal gets control characters spelled out. A pipe gets the bytes, so that git can apply them.
  else if (process.stdout.isTTY) print(patch.toString().trimEnd());
  else process.stdout.write(patch);
}

export async function commit(context: Context): Promise<Result & { commits?: object[] }> {
  const { flags, interrupted } = context;
  const run = openRunWithChanges(context);
  const { id } = run.state;
  if (flags.message?.trim() === '') throw usage('--message is empty. Leave it out for a message from the plan.');
  const hooks = flags.trust ? [] : await run.changedHooks();
  if (hooks.length > 0) {
    say(`The run changed files that git may run at a commit, with your full rights: ${hooks.join(', ')}`, 'yellow');
    if (!(await confirms('Commit all the same?', interrupted))) {
      say(`Nothing was committed. Read them with baton diff. To go on: baton commit --run ${id} --trust`);
      return { status: 'paused', waiting_for: 'approval', run: id, cost: 0 };
    }
  }
  const commits = await run.commit({ branch: flags.branch, message: flags.message, trustHooks: true });
  for (const { id: commit, branch, paths, notes } of commits) {
    (flags.json ? say : print)(
      `Committed ${commit.slice(0, 12)} on ${branch ?? 'a detached HEAD'}: ${paths.join(', ')}`,
    );
    for (const note of notes) say(note, 'yellow');
  }
  return { ...DONE, run: id, commits };
}
