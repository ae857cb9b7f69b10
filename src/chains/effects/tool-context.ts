import type { Audience } from '../../privacy/audience';
import { Gate } from '../../privacy/gate';
import { BatonError } from '../../core/baton-error';
import type { EffectIntent, EventOf, HandoffIntent } from '../../core/events';
import { t } from '../../core/l10n';
import { findName } from '../../definitions/names';
import type { ToolContext, ToolOutput } from '../../tools/tool';
import { baseline } from '../verifying/baseline';
import { delegateTasks } from '../delegation/delegation';
import { moveFiles } from './move-files';
import { amendPlan, saveArtifact, savePlan, tickStep } from './own-files';
import { type Permit, refuse } from './permit';
import { ask } from '../questions';
import { handoffTargets } from './toolset';
import { refuseUnseen, UnseenText } from './unseen';
import { type Watched, watch, watchCommand } from './watched';
import { isTainted, rulesOf, stepOf, tell, type Work } from '../work';
import { landWrite } from './writes';

/** Gives one permitted call the engine's ways to act. */
export function toolContext(work: Work, id: string, audience: Audience, permit: Permit, room: number): ToolContext {
  const { drive, task } = work;
  const { state, workspace, signal, services } = drive;

  async function watched(
    kind: 'command' | 'mcp',
    name: string,
    run: (options: Watched) => Promise<EventOf<'effect_ended'>>,
  ): Promise<ToolOutput> {
    await baseline(work);
    const ended = await drive.exclusive(() =>
      run({ id, tainted: isTainted(work) || audience.tainted, masked: !audience.local, signal }),
    );
    if (ended.output === undefined) signal.throwIfAborted();
    if (audience.local && ended.output) {
      // It is stored unmasked, and may be quoted to another agent before this one's next request taints it.
      await drive.refreshGuard();
      audience.admits(await services.guard.holdsPrivate(ended.output, name));
    }
    return effectOutput(audience, kind, ended);
  }

  return {
    state,
    task,
    workspace,
    audience,
    signal,
    room,
    intelligence: services.host.intelligence,
    ask: (question) => ask(work, `${question.kind}:${id}`, question),
    permitRead: (path) => permit.effect({ kind: 'read', path }),
    async write(prepare, replaced) {
      await baseline(work);
      try {
        const text = await landWrite(work, id, async () => {
          const write = await prepare();
          permit.landing(write);
          if (replaced) refuseUnseen(work, write, replaced, room);
          return write;
        });
        return { text };
      } catch (error) {
        if (error instanceof UnseenText) return { text: error.message, sources: [error.path], failed: true };
        throw error;
      }
    },
    async move(path, to) {
      await baseline(work);
      return { text: await moveFiles(work, id, { path, to }, { audience, permit }) };
    },
    runCommand: (command) => watched('command', command, (options) => watchCommand(work, command, options)),
    callMcp: (server, tool, args) =>
      watched('mcp', tool, (options) =>
        watch(work, { kind: 'mcp', tool: `${server}/${tool}` }, options, async () => {
          const gate = new Gate(services.guard, false);
          const gated = (await gate.value(args)) as Record<string, unknown>;
          if (gate.hits.size > 0) {
            // The server might write the marker into a file, so the call is stopped, not masked.
            tell(work, 'warning', t('Withheld from {0}: {1}.', server, [...gate.hits].join(', ')));
            return {
              exitCode: 1,
              output: 'The arguments hold private text or a credential, so the call was not made.',
            };
          }
          const { text, isError } = await services.mcp.call(server, tool, gated, signal);
          return { exitCode: isError ? 1 : 0, output: text };
        }),
      ),
    permitHost: (url) => permit.host(url),
    saveArtifact: (name, content) => saveArtifact(work, id, name, content, audience.tainted),
    savePlan: (plan) => savePlan(work, plan, audience.tainted),
    tickStep: (step) => tickStep(work, step),
    rules: () => rulesOf(drive),
    amendPlan: ({ files, ...more }) => amendPlan(work, files, more),
    handoffTo: (target) => handoffTo(work, target),
    delegate: (tasks) => delegateTasks(work, id, tasks, audience),
  };
}

/** What the model is told of a finished effect. */
export function effectOutput(
  audience: Audience,
  kind: EffectIntent['kind'],
  { exitCode, output = '', changes }: EventOf<'effect_ended'>,
): ToolOutput {
  const outside = changes
    .filter((change) => change.outside && audience.admitsName(change.path))
    .map((change) => change.path);
  const parts = [
    kind === 'command' && (exitCode === null ? 'It did not finish.' : `Exit code ${exitCode}.`),
    output,
    outside.length > 0 &&
      `It changed what the plan does not allow, which the user must keep or revert: ${outside.slice(0, 20).join(', ')}`,
  ];
  return { text: parts.filter(Boolean).join('\n') || 'Done.', failed: exitCode !== 0 };
}

function handoffTo(work: Work, target: string): HandoffIntent {
  const { task } = work;
  const choices = handoffTargets(work);
  const to = findName(target, choices) ?? choices.find((name) => findName(target, [stepOf(task, name).agent]));
  if (to === undefined)
    throw new BatonError(
      'tool',
      `You cannot hand off to ${JSON.stringify(target)}. Choose one of: ${choices.join(', ')}.`,
    );
  const made = task.handoffs.filter(({ from, via }) => from === task.step && via === 'call').length;
  if (made >= (stepOf(task).maxHandoffs ?? Number.POSITIVE_INFINITY)) {
    refuse(`You have handed off ${made} times, which is your limit. Reply with what is still open instead.`);
  }
  return { from: task.step, to, via: 'call', brief: '', decisions: [], files: [], variables: {} };
}
