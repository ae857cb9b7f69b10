import { BatonError } from '../core/baton-error';
import { type Agent, type Catalog, type Chain, HUMAN, type Route, type Step } from '../core/definitions';
import { t } from '../core/l10n';
import { nameOfFile } from './agent-file';
import { defined } from './field';
import { findName, nameHint, noSuchAgent } from './names';
import { badFile } from './source';

export function defaultStep(agent: string): Step {
  return { agent, routes: [], after: [], carry: 'conversation', approve: false, verify: false };
}

/**
 * Makes a chain, or a single agent, ready to run: every target becomes `human` or a key of `steps`, and a step with no
 * `handoffs` gets its agent's. Every agent that it could reach is checked now, before any model is paid.
 */
export function resolveChain(catalog: Catalog, name: string): Chain {
  const chain = findChain(catalog, name);
  if (!chain) {
    const choices = [...catalog.chains.keys(), ...catalog.agents.keys()];
    throw new BatonError('usage', `${t('There is no chain or agent "{0}".', name)} ${nameHint(name, choices)}`);
  }
  const resolved = link(catalog, chain);
  // Iterating a Set also visits the members added meanwhile, so delegates of delegates are checked too.
  const team = new Set(Object.values(resolved.steps).map((step) => step.agent));
  const checked = new Set<string>();
  for (const member of team) {
    const agent = requireAgent(catalog, member, chain.name);
    for (const delegate of agent.delegates.filter((each) => !checked.has(each))) {
      checked.add(delegate);
      const inner = findChain(catalog, delegate);
      if (!inner) throw unknownAgent(delegate, agent.file, [...catalog.agents.keys(), ...catalog.chains.keys()]);
      for (const step of Object.values(link(catalog, inner).steps)) team.add(step.agent);
    }
  }
  return resolved;
}

function findChain(catalog: Catalog, name: string): Chain | undefined {
  throwIfBroken(catalog, (file) => /\.ya?ml$/i.test(file) && isNamed(file, name));
  const chain = catalog.chains.get(findName(name, catalog.chains.keys()) ?? '');
  if (chain) return chain;
  const agent = findAgent(catalog, name);
  if (!agent) return undefined;
  const steps = { [agent.name]: defaultStep(agent.name) };
  return { name: agent.name, description: agent.description, start: agent.name, variables: {}, steps, limits: {} };
}

function findAgent(catalog: Catalog, name: string): Agent | undefined {
  const agent = catalog.agents.get(findName(name, catalog.agents.keys()) ?? '');
  throwIfBroken(catalog, (file) => (agent ? file === agent.file : /\.md$/i.test(file) && isNamed(file, name)));
  return agent;
}

function requireAgent(catalog: Catalog, name: string, namedBy: string): Agent {
  const agent = findAgent(catalog, name);
  if (!agent) throw unknownAgent(name, namedBy, [...catalog.agents.keys()]);
  return agent;
}

function link(catalog: Catalog, chain: Chain): Chain {
  const pending = new Map(Object.entries(chain.steps));

  /** The step with that name, or else the step that runs that agent, or else a new step for it. */
  function stepFor(name: string, namedBy: string): string {
    const step = findName(name, pending.keys());
    if (step !== undefined) return step;
    const agent = requireAgent(catalog, name, namedBy).name;
    const [taken] = [...pending].find(([, each]) => findName(each.agent, [agent]) !== undefined) ?? [];
    if (taken === undefined) pending.set(agent, defaultStep(agent));
    return taken ?? agent;
  }
  const target = (name: string, namedBy = chain.name): string => findName(name, [HUMAN]) ?? stepFor(name, namedBy);
  const route = (each: Route): Route => ({ ...each, to: target(each.to) });

  const start = stepFor(chain.start, chain.name);
  const steps: [string, Step][] = [];
  for (const [name, step] of pending) {
    const agent = requireAgent(catalog, step.agent, chain.name);
    const handoffs = step.handoffs?.map((to) => target(to)) ?? agent.handoffs.map((to) => target(to, agent.file));
    const linked = defined<Step>({
      ...step,
      agent: agent.name,
      routes: step.routes.map(route),
      after: step.after.map(route),
      handoffs: step.handoffs || handoffs.length > 0 ? [...new Set(handoffs)] : undefined,
      next: step.next === undefined ? undefined : target(step.next),
      context: step.context?.map((from) => target(from)),
    });
    steps.push([name, linked]);
  }
  return { ...chain, start, steps: Object.fromEntries(steps) };
}

function isNamed(file: string, name: string): boolean {
  return findName(name, [nameOfFile(file)]) !== undefined;
}

function throwIfBroken(catalog: Catalog, isNeeded: (file: string) => boolean): void {
  const errors = catalog.problems.filter((problem) => problem.severity === 'error' && isNeeded(problem.file));
  if (errors.length > 0) throw badFile(errors);
}

function unknownAgent(name: string, namedBy: string, choices: readonly string[]): BatonError {
  return new BatonError('bad_file', `${namedBy}: ${noSuchAgent(name, choices)}`);
}
