import { BatonError } from '../core/baton-error';
import { HUMAN } from '../core/definitions';
import { pace } from '../core/pace';
import { rereadPlan } from './handoffs/approval';
import { baseline } from './verifying/baseline';
import { prepare, unpreparedContract } from './verifying/prepare';
import { verify } from './verifying/verify';
import { closeTurn } from './handoffs/closing';
import { handOff } from './handoffs/handoff';
import { guardModelCall } from './limits';
import { callModel } from './calling/model-call';
import { refreshPrivacy } from './privacy-marks';
import { route } from './handoffs/routing';
import { runCalls } from './effects/tool-calls';
import { record, stepOf, type Work } from './work';

/**
 * The one loop. Each pass reads the task's phase from state and journals what moves it on, so going on
 * after a pause or a crash is just running it again.
 */
export async function runTask(work: Work): Promise<void> {
  const { drive, task } = work;
  for (;;) {
    await pace();
    drive.signal.throwIfAborted();
    const { phase } = task;
    if (task.parent === undefined && drive.state.inbox.length > 0 && phase.kind !== 'acting') {
      await deliver(work);
      continue;
    }
    switch (phase.kind) {
      case 'idle':
        return;
      case 'routing':
        route(work);
        break;
      case 'thinking':
        await think(work);
        break;
      case 'acting':
        await runCalls(work, phase);
        break;
      case 'closing':
        await closeTurn(work, phase);
        break;
      case 'verifying':
        await verify(work, phase);
        break;
      case 'handing':
        refreshPrivacy(work);
        await handOff(work, phase);
        break;
    }
  }
}

async function think(work: Work): Promise<void> {
  const unprepared = unpreparedContract(work);
  if (unprepared) return prepare(work, unprepared);
  startBaseline(work);
  tellOfUndo(work);
  await guardModelCall(work);
  await callModel(work);
}

/** Approved checks run while the implementer reads and thinks. A quick plan's must ask, so they wait for its first edit. */
function startBaseline(work: Work): void {
  const { state } = work.drive;
  if (state.contract?.approval.quick !== false || work.task.parent !== undefined || !stepOf(work.task).verify) return;
  // A failure shows when the first edit waits for them and they are tried again.
  baseline(work).catch(() => {});
}

function tellOfUndo(work: Work): void {
  const { state, privacy } = work.drive;
  if (state.untold.size === 0) return;
  const redone = state.events.some(({ type }) => type === 'redone');
  const paths = [...state.untold].filter((path) => !privacy.isPrivate(path)).slice(0, 50);
  record(work, {
    type: 'note',
    undo: true,
    text: `The user took back changes in ${paths.join(', ') || 'private files'}${redone ? ', or brought them back' : ''}. Read before you edit there.`,
  });
}

async function deliver(work: Work): Promise<void> {
  const { drive, task } = work;
  const { state } = drive;
  const { phase } = task;
  const answersHuman = phase.kind === 'handing' && phase.intent.to === HUMAN;
  const steers = ['thinking', 'closing', 'verifying'].includes(phase.kind);
  await rereadPlan(work).catch((error: unknown) => {
    // A plan file that the user broke or deleted must not keep their message from the planner.
    if (!(error instanceof BatonError) || error.code === 'disk') throw error;
  });
  const byHand = state.inbox.at(-1)?.to !== undefined;
  record(work, { type: 'delivered', skipRoutes: ((answersHuman || steers) && !byHand) || undefined });
}
