import { readFileSync } from 'node:fs';
import { withTimeLimit } from '../core/abort';
import { assetPath } from '../core/assets';
import { BatonError, failureOf } from '../core/baton-error';
import type { Failure } from '../core/errors';
import { t } from '../core/l10n';
import type { Models } from '../core/model';

const TOOL = {
  name: 'report_status',
  description: 'Reports a status.',
  parameters: { type: 'object', properties: { status: { type: 'string' } }, required: ['status'] },
};
/** Room for a little reasoning before the call. */
const MAX_OUTPUT = 2048;
/** Long enough for a local model to load. */
const WAIT_MS = 120_000;

export interface LiveCheck {
  model: string;
  /** Facts for a bug report, without keys. */
  lines: string[];
  error?: Failure;
}

export function describeBuild(): string {
  const { version } = JSON.parse(readFileSync(assetPath('package.json'), 'utf8')) as { version: string };
  return `Baton ${version}, Node ${process.versions.node}, ${process.platform} ${process.arch}`;
}

/** Makes one small paid request with a tool and with reasoning, as agents do. Nothing of the workspace is sent. */
export async function checkLive(models: Models, model: string, stop: AbortSignal): Promise<LiveCheck> {
  const signal = withTimeLimit(stop, WAIT_MS);
  const started = Date.now();
  const lines: string[] = [];
  try {
    const info = await models.info(model, signal);
    lines.push(`${info.url}, format ${info.format ?? 'editor'}, window ${info.window}, output limit ${info.maxOutput}`);
    const {
      calls,
      stop: finish,
      abnormalFinish,
      usage,
    } = await models.complete(
      {
        model,
        system: 'This is a connection test.',
        messages: [{ role: 'user', text: `Call ${TOOL.name} with the status "ok".` }],
        tools: [TOOL],
        maxOutput: MAX_OUTPUT,
        effort: 'low',
        cacheKey: 'live-check',
      },
      { signal, attempts: 1, onServiceError: (text) => lines.push(`service error: ${text}`) },
    );
    const cost = await models.cost(info, usage);
    const tokens = `${usage.input + usage.cacheRead + usage.cacheWrite} tokens in, ${usage.output} out`;
    lines.push(
      `${Date.now() - started} ms, finish ${abnormalFinish ?? finish}, ${tokens}${usage.estimated ? ' (estimated)' : ''}, ${cost === null ? 'price unknown' : `$${cost.toFixed(6)}`}`,
    );
    if (calls.some(({ name }) => name === TOOL.name) && finish === 'end' && !abnormalFinish) return { model, lines };
    const message = t('{0} answered, but made no tool call. Agents need tools, so choose another model.', model);
    throw new BatonError('provider', message);
  } catch (error) {
    stop.throwIfAborted();
    const late: Failure = { code: 'outage', message: t('{0} did not answer in two minutes. Try again later.', model) };
    const failure = signal.aborted ? late : failureOf(error);
    return { model, lines: [...lines, `${failure.code}: ${failure.message}`], error: failure };
  }
}
