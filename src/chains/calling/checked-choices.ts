import { BatonError } from '../../core/baton-error';
import type { Catalog, Chain } from '../../core/definitions';
import type { RunOptions } from '../../core/engine';
import { t } from '../../core/l10n';
import { findName, noSuchAgent } from '../../definitions/names';
import type { Services } from '../services/services';
import { mergeChoices, requireModel } from './model-choice';

type Choices = Record<string, string>;

export function refuseUnknownAgents(agents: Catalog['agents'], chain: Chain, choices: Choices = {}): void {
  const known = ['default', ...agents.keys(), ...Object.keys(chain.steps)];
  for (const name of Object.keys(choices)) {
    if (findName(name, known) === undefined) throw new BatonError('usage', noSuchAgent(name, known));
  }
}

/** Merges new model choices into the old ones. Throws unless each agent of the chain then has a model that can be called. */
export async function checkedChoices(
  services: Services,
  chain: Chain,
  old: Choices,
  fresh: Choices = {},
): Promise<Choices> {
  const { agents } = services.catalog();
  refuseUnknownAgents(agents, chain, fresh);
  const choices = mergeChoices(old, fresh);
  await Promise.all(
    Object.entries(chain.steps).map(async ([step, { agent: name }]) => {
      const agent = agents.get(name);
      if (!agent) return;
      await requireModel(services, agent, choices, step).catch(unlessDown);
    }),
  );
  return choices;
}

/** Throws for a race or an escalation that could not happen. */
export async function checkAttempts(
  { models }: Services,
  chain: Chain,
  { escalate = [], race = [] }: RunOptions,
): Promise<void> {
  const named = [...escalate, ...race];
  if (named.length > 0 && !Object.values(chain.steps).some(({ verify }) => verify))
    throw new BatonError(
      'usage',
      t(
        'The chain "{0}" has no step with "verify: true", so no verdict could decide between models. Choose another chain.',
        chain.name,
      ),
    );
  await Promise.all(named.map((model) => models.info(model).catch(unlessDown)));
}

/** A service that is down may be back, or have a fallback, by the time that it is needed. */
function unlessDown(error: unknown): void {
  if (!(error instanceof BatonError) || (error.code !== 'unreachable' && error.code !== 'outage')) throw error;
}
