import { spawnSync } from 'node:child_process';
import { installedRipgrep } from '../../checkout/ripgrep';
import { withTimeLimit } from '../../core/abort';
import { BatonError, failureOf } from '../../core/baton-error';
import type { Failure } from '../../core/errors';
import { keyVariable } from '../../core/host';
import { checkLive, describeBuild } from '../../models/live-check';
import { updatePriceTable } from '../../models/prices';
import { isOutsideAgent } from '../../core/outside-agent';
import { describeFailure } from '../advice';
import type { Context } from '../context';
import { modelWith, runOptions } from '../options';
import { DONE, failed, type Result } from '../outcome';
import { count, print, printJson, say } from '../terminal';
import { describeProblem } from './check';

const WAIT_MS = 15_000;
const MODELS_SHOWN = 12;
const SIGNS = { ok: '✓', info: '-', failed: '✗' };

interface Finding {
  subject: string;
  state: keyof typeof SIGNS;
  detail: string;
  models?: string[];
  /** The model that an agent would use. */
  model?: string;
  error?: Failure;
}

function failure(subject: string, thrown: unknown): Finding {
  const error = failureOf(thrown);
  return { subject, state: 'failed', detail: describeFailure(error), error };
}

const lookupSignal = ({ interrupted }: Context): AbortSignal => withTimeLimit(interrupted, WAIT_MS);

async function examineProvider(context: Context, provider: string, configured: boolean): Promise<Finding> {
  // Ollama needs no setting up, so it is looked for anyway.
  if (!configured && provider !== 'ollama')
    return { subject: provider, state: 'info', detail: `${keyVariable(provider)} is not set` };
  try {
    const models = await context.engine.models.list(provider, lookupSignal(context));
    const names = [...models.slice(0, MODELS_SHOWN), ...(models.length > MODELS_SHOWN ? ['… (--json lists all)'] : [])];
    return { subject: provider, state: 'ok', detail: [count(models.length, 'model'), ...names].join('\n'), models };
  } catch (error) {
    if (failureOf(error).code === 'local_only')
      return { subject: provider, state: 'info', detail: 'not used, as local only is on' };
    // A gateway needs no model list.
    if (configured && context.flags.live && failureOf(error).code === 'bad_url')
      return { subject: provider, state: 'info', detail: 'it has no model list at its address' };
    return configured ? failure(provider, error) : { subject: provider, state: 'info', detail: 'not running' };
  }
}

async function examineAgent(context: Context, agent: string): Promise<Finding> {
  const { engine, flags } = context;
  try {
    const model = await modelWith(runOptions(flags), engine, agent);
    if (!model) return { subject: agent, state: 'info', detail: 'no model is chosen; give one with --model' };
    const info = await engine.models.info(model, lookupSignal(context));
    const { local, window, url } = info;
    const cost = await engine.models.cost(
      info,
      { input: 1, output: 1, cacheRead: 0, cacheWrite: 0 },
      runOptions(flags).prices?.[model],
    );
    const unpriced =
      cost === null
        ? '\nIts price is unknown. Try baton doctor --update-prices, or give it with --price or under "prices" in config.yaml.'
        : '';
    if (isOutsideAgent(model)) return { subject: agent, state: 'ok', detail: `${model}, an outside agent` };
    return {
      subject: agent,
      state: 'ok',
      model,
      detail: `${model} at ${url}, ${local ? 'local' : 'cloud'}, a window of ${count(window, 'token')}${unpriced}`,
    };
  } catch (error) {
    return failure(agent, error);
  }
}

async function examineSandbox({ engine }: Context): Promise<Finding> {
  const { name, problem } = await engine.sandbox();
  if (name) return { subject: 'sandbox', state: 'ok', detail: `commands and checks run in a sandbox (${name})` };
  const why = problem ?? 'It is turned off by --no-sandbox or by "sandbox: false" in your settings.';
  return {
    subject: 'sandbox',
    state: 'info',
    detail: `none, so commands ask and checks run with your full rights\n${why}`,
  };
}

function examineMachine({ engine, host }: Context): Finding[] {
  const program = installedRipgrep();
  const ripgrep = program && spawnSync(program, ['--version'], { encoding: 'utf8' }).stdout?.split('\n')[0];
  return [
    { subject: 'node', state: 'ok', detail: process.version },
    { subject: 'home', state: 'ok', detail: host.home },
    {
      subject: 'search',
      state: ripgrep ? 'ok' : 'failed',
      detail: ripgrep || 'ripgrep was not found. Install it so that rg is on PATH, or reinstall Baton.',
    },
    ...engine.catalog().problems.map((problem): Finding => {
      const detail = describeProblem(problem);
      if (problem.severity !== 'error') return { subject: 'files', state: 'info', detail };
      return { subject: 'files', state: 'failed', detail, error: { code: 'bad_file', message: detail } };
    }),
  ];
}

async function updatePrices({ engine, host }: Context): Promise<Finding> {
  try {
    return {
      subject: 'prices',
      state: 'ok',
      detail: `downloaded for ${count(await updatePriceTable(host.home, engine.settings()), 'model')}`,
    };
  } catch (error) {
    return failure('prices', error);
  }
}

async function examineLive({ engine, interrupted }: Context, findings: readonly Finding[]): Promise<Finding[]> {
  // An outside agent is a program with its own sign-in, not a model service.
  const models = [...new Set(findings.flatMap(({ model }) => model ?? []))].filter(
    (model) => !model.startsWith('acp/'),
  );
  if (models.length === 0) return [failure('live', new BatonError('no_model', 'There is no model to call.'))];
  say(`Making one small paid request to each of ${models.join(', ')}. None of your files are sent.`);
  const checks = await Promise.all(models.map((model) => checkLive(engine.models, model, interrupted)));
  return [
    { subject: 'build', state: 'info', detail: describeBuild() },
    ...checks.map(
      ({ model, lines, error }): Finding => ({
        subject: 'live',
        state: error ? 'failed' : 'ok',
        detail: [model, ...lines].join('\n'),
        model,
        error,
      }),
    ),
  ];
}

/** Tests the set-up. Only `--live` makes a paid call. */
export async function doctor(context: Context): Promise<Result> {
  const { engine, flags } = context;
  const chosen = runOptions(flags).models ?? {};
  const configured = await engine.models.configured();
  const providers = new Set(['openai', 'anthropic', 'ollama', ...configured]);
  const agents = new Set(['planner', 'implementer', ...Object.keys({ ...engine.settings().models, ...chosen })]);
  agents.delete('default');
  const findings = [
    ...examineMachine(context),
    ...(flags['update-prices'] ? [await updatePrices(context)] : []),
    ...(await Promise.all([
      examineSandbox(context),
      ...[...providers].map((provider) => examineProvider(context, provider, configured.includes(provider))),
      ...[...agents].map((agent) => examineAgent(context, agent)),
    ])),
  ];
  if (flags.live) findings.push(...(await examineLive(context, findings)));
  for (const finding of findings) {
    if (flags.json) printJson({ type: 'finding', ...finding });
    else
      print(
        `${SIGNS[finding.state]} ${finding.subject.padEnd(12)} ${finding.detail.replaceAll('\n', `\n${' '.repeat(15)}`)}`,
      );
  }
  const errors = findings.flatMap(({ error }) => error ?? []);
  if (errors[0])
    return failed({ code: errors[0].code, message: `Found ${count(errors.length, 'problem')}, marked ✗.` });
  if (flags.live || findings.some(({ models }) => models?.length)) return DONE;
  return failed({
    code: 'no_key',
    message:
      'Found no model. Set OPENAI_API_KEY or ANTHROPIC_API_KEY, start Ollama, install an outside agent, or give --endpoint NAME=URL.',
  });
}
