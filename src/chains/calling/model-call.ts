import { type Composition, compose, type Frame } from '../../prompt/composer';
import { instructionsFor } from '../../prompt/instructions';
import { overview } from '../../prompt/overview';
import { BatonError } from '../../core/baton-error';
import type { Agent } from '../../core/definitions';
import { t } from '../../core/l10n';
import type { ModelInfo } from '../../core/model';
import { pace } from '../../core/pace';
import { messagesOf } from '../../journal/sent';
import { specOf } from '../../tools/arguments';
import { costOf, reserve } from './budget';
import { compact } from './compaction';
import { modelOf } from './model-choice';
import { liveOptions, windowFor } from './model-window';
import { toolsOf } from '../effects/toolset';
import { refreshPrivacy } from '../privacy-marks';
import { agentOf, record, tell, turnKey, type Work } from '../work';

/** Compaction starts before the window is full, as token counts are estimates. */
const FULL = 0.9;
const OVERFLOW_RETRIES = 3;
const RULES_SHARE = 0.2;
const OVERVIEW_SHARE = 0.05;

/** One model call of the active step: compose, gate, reserve, send, journal. */
export async function callModel(work: Work): Promise<void> {
  const agent = agentOf(work);
  refreshPrivacy(work);
  for (let overflows = 0; ; ) {
    let model: ModelInfo | undefined;
    try {
      model = await modelOf(work);
      const { capacity, maxOutput } = windowFor(model, agent);
      await send(work, agent, model, await fitted(work, agent, model, capacity * 0.75 ** overflows), maxOutput);
      return;
    } catch (error) {
      if (!(error instanceof BatonError)) throw error;
      if (error.code === 'overflow' && error.provider && model && overflows < OVERFLOW_RETRIES) {
        overflows += 1;
        await compact(work, model);
      } else if (!['outage', 'unreachable'].includes(error.code) || !(await fallBack(work, agent, model))) throw error;
    }
  }
}

async function fitted(work: Work, agent: Agent, model: ModelInfo, capacity: number): Promise<Composition> {
  const { drive, task } = work;
  await pace();
  const tools = (await toolsOf(work)).map(specOf);
  const frame: Frame = {
    tools,
    system: (audience) => instructionsFor(audience, task, agent, drive.projectRules, capacity * RULES_SHARE),
    opening: (audience) => overview(audience, agent.tools, capacity * OVERVIEW_SHARE, drive.signal),
  };
  for (;;) {
    const marks = drive.privacyFingerprint;
    await drive.refreshGuard();
    await pace();
    const composition = await compose({ sources: drive, guard: drive.services.guard, task, model, capacity, frame });
    // The user can mark a file private while a request is being built.
    if (drive.privacy.fingerprint() !== marks) {
      refreshPrivacy(work);
      continue;
    }
    if (composition.tokens <= capacity * FULL) return composition;
    if (await compact(work, model)) continue;
    if (composition.tokens <= capacity) return composition;
    throw new BatonError(
      'overflow',
      t(
        'What {0} must be told in full (its instructions, your words, the plan and the brief) takes about {1} tokens, and {2} has room for {3}. Nothing was cut or sent. Choose a model with a larger window, or shorten them.',
        task.step,
        composition.tokens,
        model.id,
        Math.floor(capacity),
      ),
    );
  }
}

async function send(
  work: Work,
  agent: Agent,
  model: ModelInfo,
  composition: Composition,
  outputLimit: number,
): Promise<void> {
  const { drive, task } = work;
  const { step } = task;
  const { start, blocks, tokens, audience, masked } = composition;
  const isPrivate = composition.tainted || undefined;
  const reservation = await reserve(work, model, tokens, outputLimit);
  try {
    drive.signal.throwIfAborted();
    if (masked.length > 0) tell(work, 'warning', t('Withheld from {0}: {1}.', model.id, masked.join(', ')));
    if (audience.shortened.length > 0)
      tell(work, 'info', t('Shortened to fit {0}: {1}.', model.id, [...new Set(audience.shortened)].join(', ')));
    if (start) record(work, start);
    const shown = audience.shown.length > 0 ? audience.shown : undefined;
    const request = record(work, {
      type: 'request',
      step,
      agent: agent.name,
      model: model.id,
      blocks,
      tokens,
      shown,
      private: isPrivate,
    });
    const thread = task.threads.get(step);
    if (!thread) throw new Error('A request was journalled without its thread.');
    const messages = messagesOf(drive.state.events, thread);
    await pace();
    const reply = await drive.services.models.complete(
      {
        model: model.id,
        system: thread.start.system,
        tools: thread.start.tools,
        messages,
        maxOutput: reservation.maxOutput,
        effort: agent.effort,
        temperature: agent.temperature,
        cacheKey: `${drive.state.id}-${thread.start.seq}`,
      },
      liveOptions(work, true),
    );
    const [cost, ms] = [await costOf(drive, model, reply.usage), Date.now() - request.time];
    record(work, { type: 'reply', step, agent: agent.name, model: model.id, ...reply, cost, ms, private: isPrivate });
    if (reply.stop === 'refusal')
      tell(work, 'warning', t('{0} declined to answer. Reword the request, or choose another model.', model.id));
    if (reply.stop === 'length' && reply.calls.length === 0)
      tell(work, 'warning', t('The reply was cut off at the output limit of {0} tokens.', reservation.maxOutput));
  } finally {
    reservation.release();
  }
}

/** Work that was on a local model, or on one that could not be asked, never moves to a cloud. */
async function fallBack(work: Work, { fallback }: Agent, failed: ModelInfo | undefined): Promise<boolean> {
  const { fallbacks, services, signal } = work.drive;
  if (!fallback || fallback === failed?.id || fallbacks.has(turnKey(work))) return false;
  const next = await services.models.info(fallback, signal);
  if ((failed?.local ?? true) && !next.local) {
    tell(
      work,
      'warning',
      t('The fallback {0} was not used: work on a local model never moves to a cloud by itself.', fallback),
    );
    return false;
  }
  fallbacks.set(turnKey(work), fallback);
  tell(work, 'warning', t('The model of {0} is not answering, so it goes on with {1}.', work.task.step, fallback));
  return true;
}
