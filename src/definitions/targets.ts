import { HUMAN } from '../core/definitions';
import { findName, noSuchAgent } from './names';
import { type Finding, type Mention, spellingFix, type Source } from './source';

const MAX_REPORTED = 100;

export interface KnownNames {
  agents: readonly string[];
  chains: readonly string[];
  steps: readonly string[];
}

/** The valid names for a mention of an agent, a step or a chain. Undefined for other mentions. */
export function targetChoices(kind: Mention['kind'], known: KnownNames): string[] | undefined {
  switch (kind) {
    case 'agent':
      return [...known.agents];
    case 'step':
      return [...new Set([...known.steps, ...known.agents])];
    case 'target':
      return [...new Set([...known.steps, ...known.agents, HUMAN])];
    case 'delegate':
      return [...new Set([...known.agents, ...known.chains])];
    default:
      return undefined;
  }
}

export function checkTargets(source: Source, known: KnownNames): Finding[] {
  const findings: Finding[] = [];
  for (const mention of source.mentions) {
    const choices = targetChoices(mention.kind, known);
    if (!choices || findName(mention.text, choices) !== undefined) continue;
    const message = noSuchAgent(mention.text, choices);
    if (findings.push(source.finding(mention, 'error', message, spellingFix(mention, choices))) >= MAX_REPORTED) break;
  }
  return findings;
}
