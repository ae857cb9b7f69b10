import { resolveLinks } from '../../checkout/home';
import { tryLocate } from '../../checkout/locate';
import { type CommandRequest, decide, describeEntry, type Permissions } from '../../commands/decide';
import { commandsOfPlan } from '../../contract/proof';
import type { Access } from '../../core/sandbox';
import { agentOf, canSubmitPlan, type RunContext, stepOf, type TaskContext } from '../context';
import { agreed, ask } from '../questions';
import { allowedEntries } from './allow-list';
import { hasSandbox } from './sandboxing';

const MAX_LISTED = 20;

/** Who wants to run a command, and what it has seen. */
export interface Requester {
  /** Finds the user's answer again after a restart. */
  key: string;
  /** The engine runs it as a check or a proof. */
  isCheck?: boolean;
  /** Its author has read private text, so nothing that the user allowed beforehand covers it. */
  tainted: boolean;
  /** It names a private file, so it gets the network only if the user says so. */
  readsPrivate?: boolean;
}

export interface PermittedCommand extends CommandRequest {
  access: Access;
  /** For a read-only command, the part of the command line that is not allowed to write. */
  part?: string;
}

/** A refusal is worded for the model. */
type Permission = PermittedCommand | { refusal: string };

/** Permits a command of an agent or of the engine, and asks the user if `decide` says so. */
export async function permitCommand(
  context: TaskContext,
  request: CommandRequest,
  requester: Requester,
): Promise<Permission> {
  const permissions = await permissionsFor(context, request, requester);
  const decision = decide(request, permissions);
  if (decision.action === 'refuse') return { refusal: decision.reason };
  const { access, part } = decision;
  if (decision.action === 'run') return { ...request, access, part };
  const answer = await ask(context, requester.key, {
    kind: 'command',
    command: request.command,
    cwd: request.cwd,
    part: part === request.command ? undefined : part,
    access: permissions.sandboxed ? access.kind : undefined,
    network: (access.network && !permissions.planNeedsNetwork) || undefined,
    prefix: requester.tainted ? undefined : decision.always,
    private: requester.tainted || (requester.readsPrivate === true && access.network === true),
  });
  if (agreed(answer)) return { ...request, access };
  const isPlanPrivate = context.run.state.approvedPlan?.approval.private && !requester.tainted;
  const what = access.network ? ' to use the network' : permissions.sandboxed ? ' to write files' : '';
  const sentences = [
    `The user has not allowed \`${part}\`${what}, so ${part === request.command ? 'it' : 'the line'} did not run.`,
    answer.text ? `They said: ${answer.text}` : 'Go on without it.',
  ];
  return { refusal: `${sentences.join(' ')}\n${whatIsAllowed(permissions, isPlanPrivate)}`.trimEnd() };
}

/** The folder in which commands start. */
export const startFolder = ({ checkout }: RunContext): string => resolveLinks(checkout.roots[0]?.path ?? '.');

export async function permissionsFor(
  context: TaskContext,
  { command }: CommandRequest,
  requester: Requester,
): Promise<Permissions> {
  const { run, task } = context;
  const { services, state, checkout } = run;
  const settings = services.settings();
  // Nobody has approved a quick plan.
  const plan = state.approvedPlan?.approval.quick === false ? state.approvedPlan.plan : undefined;
  const isPlanner = !requester.isCheck && canSubmitPlan(agentOf(context)) && !stepOf(task).verify;
  const allow = requester.tainted ? [] : await allowedEntries(services, command);
  const allowNetwork = requester.tainted ? [] : settings.allowNetwork;
  const mayBeOnline = !requester.tainted && !requester.readsPrivate;
  return {
    root: startFolder(run),
    isInWorkspace: (absolute) => tryLocate(checkout, absolute) !== undefined,
    sandboxed: await hasSandbox(services),
    looksOnly: isPlanner || (task.readOnly && !requester.isCheck),
    localOnly: settings.localOnly,
    planCommands: plan ? commandsOfPlan(plan) : [],
    planNeedsNetwork:
      (requester.isCheck || (mayBeOnline && !isPlanner)) &&
      (state.approvedPlan?.plan.needs?.includes('network') ?? false),
    allow: mayBeOnline ? allow : [...allow, ...allowNetwork],
    allowNetwork: mayBeOnline ? allowNetwork : [],
  };
}

function whatIsAllowed(permissions: Permissions, hidePlan = false): string {
  const { sandboxed, looksOnly, planCommands, allow, allowNetwork } = permissions;
  const list = (label: string, commands: readonly string[]): string[] =>
    commands.length > 0
      ? [
          `${label}: ${commands
            .slice(0, MAX_LISTED)
            .map((each) => `\`${each}\``)
            .join(', ')}.`,
        ]
      : [];
  const lines = [
    ...(looksOnly && sandboxed
      ? []
      : list('Allowed', [...(hidePlan ? [] : planCommands), ...allow.map(describeEntry)])),
    ...list('Allowed, with the network', allowNetwork.map(describeEntry)),
  ];
  if (lines.length > 0)
    lines.push('They may be joined to each other, to `cd`, and to filters such as `tail` or `grep`.');
  if (sandboxed) lines.push('Any command runs without `writes` and `network`.');
  return lines.join('\n') || 'No command is allowed without asking.';
}
