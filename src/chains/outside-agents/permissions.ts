import { resolve } from 'node:path';
import { quote } from 'shell-quote';
import * as z from 'zod';
import type { Checkout } from '../../checkout/checkout';
import { tryLocate } from '../../checkout/locate';
import { decide } from '../../commands/decide';
import { BatonError } from '../../core/baton-error';
import { sha256 } from '../../core/hash';
import { t } from '../../core/l10n';
import { type UnlandedChange, whyUnlanded } from '../../core/outside-agent';
import type { Located } from '../../core/workspace';
import { WRITE_TOOLS } from '../../definitions/tool-names';
import type { OutsideAgent } from '../../models/acp/agents';
import type { PermissionRequest } from '../../models/acp/client';
import { agentOf, type TaskContext } from '../context';
import { permissionsFor } from '../effects/command-permission';
import { rulesOf } from '../plan-progress';
import { agreed, askAnew } from '../questions';

const CommandInput = z.object({ command: z.union([z.string(), z.array(z.string())]) });
const FetchInput = z.object({ url: z.url() });

const consentKey = ({ id, command }: OutsideAgent): string => `trust:${id}:${sha256(command)}`;

/** Asks once for each workspace and command, as the agent runs with the user's rights and sends code to its own service. */
export async function askConsent(context: TaskContext, agent: OutsideAgent): Promise<boolean> {
  const { services, state } = context.run;
  const key = consentKey(agent);
  if (services.host.agentsAllowedNow?.includes(agent.id) || services.consents.has(key)) return true;
  // A no holds until the run has failed. Resuming it then asks again.
  const last = state.events.findLast(
    (event) => (event.type === 'asked' && event.key === key) || (event.type === 'status' && event.status === 'failed'),
  );
  const isAnswered =
    last?.type === 'asked' && state.events.some((event) => event.type === 'answered' && event.question === last.seq);
  if (isAnswered && state.answers.get(key)?.choice === 'no') return false;
  return agreed(
    await askAnew(context, key, { kind: 'trust', subject: 'acp', name: agent.label, detail: agent.command }),
  );
}

export async function requireConsent(context: TaskContext, agent: OutsideAgent): Promise<void> {
  const { label } = agent;
  if (!context.run.services.host.trusted())
    throw new BatonError(
      'untrusted',
      t('{0} cannot be started in Restricted Mode. Trust this workspace, then go on.', label),
    );
  if (await askConsent(context, agent)) return;
  throw new BatonError(
    'usage',
    t('{0} was not started, as you have not allowed it. Resume to be asked again, or choose another model.', label),
  );
}

export const mayWrite = (context: TaskContext): boolean =>
  !context.task.readOnly && agentOf(context).tools.some((name) => WRITE_TOOLS.includes(name));

/** Why the active step may not change this file, whatever the new text is. */
export function whyBarred(
  context: TaskContext,
  path: string,
  existed: boolean,
  remains: boolean,
): UnlandedChange['why'] | undefined {
  const rules = rulesOf(context.run);
  if (!mayWrite(context)) return 'role';
  if (rules.whyProtected(path)) return 'protected';
  if (context.run.privacy.isPrivate(path)) return 'private';
  if (rules.isLocked(path)) return 'locked';
  return rules.whyOutOfScope(path, existed, remains) ? 'scope' : undefined;
}

/** Answers an agent's request from the plan and the user's settings, with no question. Gives the reason to refuse. */
export async function judgeRequest(
  context: TaskContext,
  copy: Checkout,
  { kind, paths, input }: PermissionRequest,
): Promise<string | undefined> {
  const { services, privacy, checkout } = context.run;
  const cwd = copy.roots[0]?.path ?? '';
  const places = paths.map((path) => resolve(cwd, path));
  switch (kind) {
    case 'think':
      return undefined;
    case 'read':
    case 'search': {
      // The copy's dependencies are links into the workspace.
      const files = places.map((place) => tryLocate(copy, place) ?? tryLocate(services.workspace, place));
      const isOpen = (file: Located | undefined, index: number): boolean =>
        file !== undefined &&
        !privacy.isPrivate(file.path) &&
        (file.kind === 'file' || tryLocate(copy, places[index] ?? '') !== undefined);
      return files.length > 0 && files.every(isOpen) ? undefined : t('It may read only inside its own checkout.');
    }
    case 'edit':
    case 'delete':
    case 'move': {
      const files = places.flatMap((place) => tryLocate(copy, place) ?? []);
      if (files.length === 0 || files.length < places.length) return t('It may write only inside its own checkout.');
      for (const { path } of files) {
        const existed = tryLocate(checkout, path)?.kind === 'file';
        // Agents report a patch that deletes a file as an edit, so either is allowed here, and landing decides.
        const why = whyBarred(context, path, existed, false) && whyBarred(context, path, existed, true);
        if (why) return `${path}: ${whyUnlanded({ why })}`;
      }
      return undefined;
    }
    case 'execute':
      return (await mayRun(context, copy, commandIn(input)))
        ? undefined
        : t('It may run only the plan’s proof and checks, and the commands that you have allowed.');
    case 'fetch': {
      const url = FetchInput.safeParse(input).data?.url;
      const allowed = url !== undefined && services.settings().hosts.includes(new URL(url).host);
      return allowed ? undefined : t('It may fetch only from the hosts that you have allowed.');
    }
    default:
      return t('The plan does not allow this.');
  }
}

/** Without the `bash -c` that some agents put in front. */
function commandIn(input: unknown): string {
  const given = CommandInput.safeParse(input).data?.command ?? '';
  if (typeof given === 'string') return given;
  const isWrapped = given.length === 3 && /^(?:\/[\w/]*\/)?(?:ba|z)?sh -l?c$/.test(given.slice(0, 2).join(' '));
  return isWrapped ? (given[2] ?? '') : quote(given);
}

/** The agent's commands run outside Baton's sandbox, so it may run just what a model could run there without asking. */
async function mayRun(context: TaskContext, copy: Checkout, command: string): Promise<boolean> {
  const permissions = {
    ...(await permissionsFor(context, { command }, { key: '', tainted: false })),
    root: copy.roots[0]?.path ?? '',
    isInWorkspace: (absolute: string) => tryLocate(copy, absolute) !== undefined,
    sandboxed: false,
  };
  return command.trim() !== '' && !permissions.looksOnly && decide({ command }, permissions).action === 'run';
}
