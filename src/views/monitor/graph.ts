import { type Agent, HUMAN } from '../../core/definitions';
import { t } from '../../core/l10n';
import type { RunState, TaskState } from '../../core/state';
import type { Graph, GraphEdge, GraphNode } from './protocol';

/** Steps and delegates, each with where it may pass work and how often it has. */
type Routes = Map<string, Map<string, number>>;

function link(routes: Routes, from: string, to: string, taken: number): void {
  const targets = routes.get(from) ?? new Map<string, number>();
  routes.set(from, targets.set(to, (targets.get(to) ?? 0) + taken));
}

function possibleRoutes({ chain }: TaskState, agents: ReadonlyMap<string, Agent>): Routes {
  const routes: Routes = new Map();
  for (const [name, step] of Object.entries(chain.steps)) {
    const agent = agents.get(step.agent);
    const targets = [
      ...(step.next ? [step.next] : []),
      ...(step.handoffs ?? agent?.handoffs ?? []),
      ...[...step.routes, ...step.after].map((route) => route.to),
    ];
    for (const to of targets) if (to === HUMAN || to in chain.steps) link(routes, name, to, 0);
    // A delegate that is a whole chain joins the graph, step by step, once it runs.
    for (const to of agent?.delegates ?? []) if (agents.has(to)) link(routes, name, to, 0);
  }
  return routes;
}

/** Follows the journal, and returns the model that each step last ran on. */
function addTaken(routes: Routes, state: RunState): Map<string, string> {
  const steps = new Map([[state.main.id, state.main.chain.start]]);
  const models = new Map<string, string>();
  for (const event of state.events) {
    if (event.type === 'request') models.set(event.step, event.model);
    if (event.type === 'side_call' && event.purpose === 'batch') models.set(event.agent, event.model);
    if (event.type === 'asked' && event.question.kind === 'human') link(routes, event.question.from, HUMAN, 1);
    if (event.type === 'handoff') {
      link(routes, event.from, event.to, 1);
      steps.set(event.task, event.to);
    }
    if (event.type === 'task_started') {
      link(routes, steps.get(event.parent) ?? state.main.step, event.chain.start, 1);
      steps.set(event.task, event.chain.start);
    }
  }
  return models;
}

export function graphOf(state: RunState, agents: ReadonlyMap<string, Agent>): Graph {
  const routes = possibleRoutes(state.main, agents);
  const models = addTaken(routes, state);
  const order = new Set([state.main.chain.start]);
  for (const name of order) for (const to of routes.get(name)?.keys() ?? []) order.add(to);
  const names = [...order.add(state.main.step)];

  const edges: GraphEdge[] = names.flatMap((name, from) =>
    [...(routes.get(name) ?? [])].flatMap(([to, taken]) => (to === name ? [] : { from, to: names.indexOf(to), taken })),
  );
  const open = [...state.tasks.values()].filter((task) => !task.ended);
  const parents = new Set(open.map((task) => task.parent));
  const lit = new Set(open.filter((task) => !parents.has(task.id)).map((task) => task.step));
  const waiting = new Set(open.map((task) => task.step));
  if ([...state.questions.values()].some(({ question }) => question.kind === 'human')) {
    lit.clear();
    lit.add(HUMAN);
  }

  const nodes = names.map((name, index): GraphNode => {
    const visited = index === 0 || edges.some((edge) => edge.to === index && edge.taken > 0);
    const agent = state.main.chain.steps[name]?.agent ?? name;
    return {
      label: name === HUMAN ? t('You') : agent === name ? name : `${name} (${agent})`,
      detail: models.get(name) ?? '',
      state: lit.has(name) ? 'active' : waiting.has(name) ? 'waiting' : visited ? 'visited' : 'unvisited',
    };
  });
  return { nodes, edges };
}
