import { join } from 'node:path';
import { DEFAULT_CHAIN } from '../core/constants';
import { pointsAtPath } from '../prompt/references';
import { BatonError } from '../core/baton-error';
import type { Chain } from '../core/definitions';
import type { Engine } from '../core/engine';
import { JOURNAL_VERSION, MAIN_TASK } from '../core/events';
import { shortHash } from '../core/hash';
import type { Host } from '../core/host';
import { t } from '../core/l10n';
import { defaultStep, resolveChain } from '../definitions/chains';
import { findName, noSuchAgent } from '../definitions/names';
import { readPlan } from '../contract/plan-file';
import { sandboxStatus } from './effects/sandboxing';
import { approvalKey } from './handoffs/approval';
import { batchJob } from './delegation/batch-run';
import { capture, measure } from './runs/capture';
import { checkAttempts, checkedChoices } from './calling/checked-choices';
import { chooseModel } from './calling/model-choice';
import { proposePlan } from './runs/implement';
import { rescue } from './runs/rescue';
import { OpenRuns } from './runs/open-runs';
import type { LiveRun } from './runs/run';
import { createServices, serverKey } from './services/services';
import { projectTestCommands } from '../prompt/overview';
import { record } from './context';
import { approvalForWorkTree, plansToVerify } from './verifying/work-tree';

const TITLE_LENGTH = 80;
/** Each refresh scans the whole workspace, and older verdicts are mostly outdated anyway. */
const VERDICTS_REFRESHED = 20;
const MCP_START_MS = 30_000;
const LISTING_MS = 10_000;

export function createEngine(host: Host): Engine {
  if (host.roots.length === 0) throw new BatonError('no_folder', t('Baton works on a project. Open a folder first.'));
  const services = createServices(host);
  const runs = new OpenRuns(services);
  const { workspace, privacy, models, store } = services;

  async function create(
    options: Parameters<Engine['create']>[0],
    chain = resolveChain(services.catalog(), options.chain ?? DEFAULT_CHAIN),
  ): Promise<LiveRun> {
    const choices = await checkedChoices(services, chain, services.settings().models, options.models);
    await checkAttempts(services, chain, options);
    return begin({ ...options, models: choices }, chain);
  }

  async function begin(options: Parameters<Engine['create']>[0], chain: Chain): Promise<LiveRun> {
    await services.keys.refresh();
    const title = services.keys.redact(options.title).replace(/\s+/g, ' ').trim().slice(0, TITLE_LENGTH);
    const variables = options.variables ?? {};
    const run = runs.begin({
      type: 'run_started',
      seq: 1,
      time: Date.now(),
      task: MAIN_TASK,
      version: JOURNAL_VERSION,
      title,
      chain,
      variables,
    });
    run.configure(options);
    return run;
  }

  return {
    workspace,
    privacy,
    guard: services.guard,
    models,
    settings: () => services.settings(),
    catalog: () => services.catalog(),
    create: (options) => create(options),
    runs: () => runs.summaries(),
    open: (id) => runs.open(id),
    events: (id) => (runs.ifOpen(id) ?? store.open(id)).state.events,

    async refreshVerdicts() {
      const withVerdict = runs.summaries().filter(({ verdict, damage }) => verdict !== undefined && !damage);
      for (const { id } of withVerdict.slice(0, VERDICTS_REFRESHED)) await runs.open(id).refreshVerdict();
    },

    async modelFor(name, choices = services.settings().models) {
      const agent = services.catalog().agents.get(name);
      return agent && chooseModel(services, agent, choices);
    },

    async measure(reference) {
      privacy.refresh();
      // Nothing is fetched just to be counted.
      if (reference.kind === 'url' || reference.kind === 'resource') return { tokens: 0, private: false };
      return measure(
        { checkout: workspace, privacy },
        pointsAtPath(reference) ? reference : await capture(services, reference),
      );
    },

    async mcpTools(names, trustAll) {
      const tools = new Map<string, string[]>();
      if (!host.trusted() || services.settings().localOnly) return tools;
      for (const server of services.mcp.servers()) {
        if (!names.includes(server.name) || !(trustAll || services.consents.has(serverKey(server)))) continue;
        const listed = await services.mcp.tools(server.name, AbortSignal.timeout(MCP_START_MS)).catch(() => undefined);
        if (listed)
          tools.set(
            server.name,
            listed.map(({ name }) => name),
          );
      }
      return tools;
    },

    async mcpResources() {
      if (!host.trusted() || services.settings().localOnly) return [];
      const servers = services.mcp.servers().filter((server) => services.consents.has(serverKey(server)));
      const lists = servers.map(async ({ name: server }) => {
        const resources = await services.mcp.resources(server, AbortSignal.timeout(LISTING_MS)).catch(() => []);
        return resources.map((resource) => ({ server, ...resource }));
      });
      return (await Promise.all(lists)).flat();
    },

    async implement(path, options) {
      const version = await readPlan(workspace, path);
      privacy.refresh();
      const plannerRun = runs.summaries().find((summary) => summary.plan === version.path && !summary.damage);
      const earlier = plannerRun && runs.open(plannerRun.id);
      const isReused =
        earlier &&
        (options.chain === undefined || findName(options.chain, [earlier.state.main.chain.name]) !== undefined) &&
        (earlier.state.status !== 'done' || earlier.state.verdict === undefined) &&
        verifyStep(earlier.state.main.chain);
      const chain = isReused
        ? earlier.state.main.chain
        : resolveChain(services.catalog(), options.chain ?? DEFAULT_CHAIN);
      const to = verifyStep(chain);
      if (to === undefined)
        throw new BatonError(
          'usage',
          t('The chain "{0}" has no step with "verify: true" to carry out a plan. Choose another chain.', chain.name),
        );
      const run = isReused ? earlier : await create({ ...options, title: version.plan.title }, chain);
      if (isReused) await run.reconfigure(options);
      await run.whileIdle((context) => proposePlan(context, version, to));
      run.runner.withoutPlanner = options.withoutPlanner ?? false;
      const { phase } = run.state.main;
      if (options.approved && phase.kind === 'handing')
        run.runner.presetAnswers.set(approvalKey(phase.seq, version.text), { choice: 'yes' });
      return run;
    },

    async verify(options) {
      if (!host.trusted())
        throw new BatonError('untrusted', t('No command can run in Restricted Mode. Trust this folder first.'));
      // The sandbox's self-test can run while the files are read.
      void sandboxStatus(services);
      const approval = await approvalForWorkTree(services, options);
      const title = approval.private ? t('Verify changes') : t('Verify: {0}', approval.plan.title);
      const run = await begin({ title, models: services.settings().models }, singleStepChain('verify', 'verify'));
      await run.whileIdle((context) => {
        record(context, approval);
        record(context, { type: 'verifying' });
      });
      return run;
    },

    testCommands: () => projectTestCommands(workspace),
    plansToVerify: (base) => plansToVerify(workspace, base),

    async batch(tasks, options) {
      const catalog = services.catalog();
      const name = findName(options.agent, catalog.agents.keys());
      if (name === undefined) throw new BatonError('usage', noSuchAgent(options.agent, [...catalog.agents.keys()]));
      // The chain's name ties the run to these very tasks and instructions, so that running them again resumes it.
      const id = `batch-${shortHash(JSON.stringify([name, catalog.agents.get(name)?.instructions, tasks]))}`;
      const earlier = runs
        .summaries()
        .find(({ chain, status, damage }) => chain === id && status !== 'done' && !damage);
      const run = earlier ? runs.open(earlier.id) : await create(options, singleStepChain(id, name));
      if (earlier) await run.reconfigure(options);
      run.runner.start(batchJob(tasks, options.onResult));
      return run;
    },

    async sandbox() {
      const { system, problem } = await sandboxStatus(services);
      return { name: system?.name, problem };
    },

    async delete(id) {
      const keptEdits = await runs.close(id);
      const folder = join(services.rescuedFolder, id);
      let rescued = false;
      store.delete(id, (state, blobs) => {
        rescued = rescue(state, blobs, workspace, folder);
      });
      workspace.watches.end(id);
      await services.checkouts.removeAllOf(id);
      return rescued || keptEdits ? folder : undefined;
    },

    async dispose() {
      await runs.closeAll();
      await services.mcp.close();
    },
  };
}

const verifyStep = (chain: Chain): string | undefined =>
  Object.keys(chain.steps).find((name) => chain.steps[name]?.verify);

function singleStepChain(name: string, step: string): Chain {
  return { name, description: '', start: step, variables: {}, steps: { [step]: defaultStep(step) }, limits: {} };
}
