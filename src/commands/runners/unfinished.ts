import { resolve } from 'node:path';
import { tryReadText } from '../../core/fs';
import { type Step, stepsOf, blankQuotes } from '../shell-steps';
import type { FailedScript } from './records';
import { type Caller, hasFailure, type Run } from './runner';

const SHELL = /^(?:\S*\/)?(?:ba|da|z|k)?sh(?: -[a-z]*o \w+| -[abd-z]+)* (?:-[a-z]*c (?:-- )?([^]*)|(\S+))/;
const MAKE = /^(?:\S*\/)?g?make\b(.*)/;
/** Programs that run several tasks, and do not tell which others failed or were left out. */
const TASK_RUNNER =
  /^(?:\S+ )?(?:\S*\/)?(?:run-[sp]|npm-run-all2?|concurrently|turbo|nx|lerna|just|task|tox|nox)(?:\.js)?(?: |$)|^\S*(?: \S*)?yarn\S* workspaces |pnpm\S* (?:-r|--recursive|--filter) .*\bexec /;
const COVERAGE_GATE = /\b(?:c8|nyc)\b.* --(?:check-coverage|100)\b/;
const COVERAGE_MISSED =
  /coverage threshold .*not met|[Cc]overage .*does not meet .*threshold|Required test coverage .* not reached|Coverage failure:/;
const NO_CHECK = /^[\s(){}]*(?:exit|echo|printf|false|fi|esac)\b/;
const NO_TEST = /No tests found|No test files found|no tests ran in|\d+ deselected in|NO TESTS RAN/;
const RUNS_TESTS = /test|spec|\b(?:mvnw?|gradlew?|tape?|prove|bats|jest|mocha|ava)\b/i;

interface Failure {
  command: string;
  root: string;
  output: string;
  runs: readonly Run[];
  failedScripts: readonly FailedScript[];
  /** How many of the command's own steps failed, whether or not the command went on. */
  failedSteps: number;
}

/** For a command that failed: whether there is a sign of another cause than its tests, or of a step that never ran. */
export function isUnfinished({ command, root, output, runs, failedScripts, failedSteps }: Failure): boolean {
  const failing = foundNoTest(runs, output) ? runs : runs.filter(hasFailure);
  if (failing.length === 0 || COVERAGE_MISSED.test(output) || failedScripts.some(({ hasNextScript }) => hasNextScript))
    return true;
  // One step can hold many runs, such as the files of `node --test`.
  const starts = new Set(failing.map((run) => run.callers?.at(-2)?.pid ?? run));
  if (failedSteps > starts.size) return true;
  const chains = failing.flatMap(({ callers }) => (callers ? [callers] : []));
  if (chains.length < failing.length) {
    return ![command, ...failedScripts.map(({ script }) => script)].every(endsWithItsTests);
  }
  const pids = new Set(chains.flat().map(({ pid }) => pid));
  return failedScripts.some(({ pid }) => !pids.has(pid)) || skippedSteps(chains, root);
}

/** Whether the command failed only because its runner found no test, and not because the runner could not start. */
function foundNoTest(runs: readonly Run[], output: string): boolean {
  const isEmpty = runs.every(({ tests, errors }) => tests.length + errors.length === 0);
  return isEmpty && NO_TEST.test(output) && !/^ERROR: /m.test(output);
}

const stepsThatCheck = (script: string): Step[] => stepsOf(script).filter(({ text }) => !NO_CHECK.test(text));

/** Whether the tests are the script's last step. This is a guess from its words, for when the runner's parents are unknown. */
function endsWithItsTests(script: string): boolean {
  const steps = stepsThatCheck(script).filter(({ text }) => !/^[\s(]*(?:cd|export|rm|mkdir)\s/.test(text));
  return steps.length <= 1 || steps.findIndex(({ text }) => RUNS_TESTS.test(text)) === steps.length - 1;
}

function skippedSteps(chains: Caller[][], root: string): boolean {
  const reachedEnd = new Map<number, boolean>();
  for (const chain of chains) {
    for (const [index, caller] of chain.entries()) {
      const child = chain[index - 1];
      // A subshell shows the command line of its parent.
      if (!child || child.command === caller.command) continue;
      if (TASK_RUNNER.test(caller.command) || COVERAGE_GATE.test(caller.command)) return true;
      const script = scriptOf(caller, root);
      if (script === undefined) continue;
      const steps = stepsThatCheck(script);
      const at = stepThatStarted(child, steps);
      const isLast = at === steps.length - 1;
      if (steps.length > 1 && !isLast && (at < 0 || steps[at]?.separator === '&&')) return true;
      reachedEnd.set(caller.pid, reachedEnd.get(caller.pid) || isLast || steps.length <= 1);
    }
  }
  return [...reachedEnd.values()].includes(false);
}

/** The script that this process runs, if it is a shell or make. */
function scriptOf({ command, cwd }: Caller, root: string): string | undefined {
  const [, inline, file] = SHELL.exec(command) ?? [];
  if (file) return tryReadText(resolve(cwd, file)) ?? tryReadText(resolve(root, file));
  const args = MAKE.exec(command)?.[1];
  if (args === undefined) return inline;
  const named = / -f (\S+)/.exec(args)?.[1];
  const makefile = (named ? [named] : ['GNUmakefile', 'makefile', 'Makefile'])
    .map((name) => tryReadText(resolve(cwd, name)))
    .find(Boolean);
  return makefile && recipesOf(makefile, args.trim().split(' ')).join(' && ');
}

function recipesOf(makefile: string, args: string[]): string[] {
  const rules = new Map<string, { needs: string[]; lines: string[] }>();
  const text = makefile.replaceAll('\r\n', '\n').replaceAll('\\\n', ' ');
  for (const [, targets = '', needs = '', recipe = ''] of text.matchAll(
    /^([\w/-][^:=#\n]*)::?(?![:=])([^#=\n]*)(?:#.*)?((?:\n+[\t#].*)*)/gm,
  )) {
    const lines = recipe
      .split('\n')
      .map((line) => line.replace(/^[\s@+-]*/, ''))
      .filter((line) => /^[^#]/.test(line));
    for (const target of targets.trim().split(/\s+/)) {
      const known = rules.get(target);
      rules.set(target, {
        needs: [...(known?.needs ?? []), ...needs.split(/\s+/)],
        lines: [...(known?.lines ?? []), ...lines],
      });
    }
  }
  const goals = args.filter((word) => rules.has(word));
  const fallback = /^\.DEFAULT_GOAL\s*:?=\s*(\S+)/m.exec(text)?.[1] ?? [...rules.keys()][0] ?? '';
  const linesOf = (target: string): string[] => {
    const rule = rules.get(target);
    rules.delete(target);
    return rule ? [...rule.needs.flatMap(linesOf), ...rule.lines] : [];
  };
  return (goals.length > 0 ? goals : [fallback]).flatMap(linesOf);
}

/** The step whose words fit the child's command line best, or the earliest of those that fit alike. */
function stepThatStarted(child: Caller, steps: Step[]): number {
  const wordsOf = (text: string): string[] =>
    text
      .split(/[\s'"(){}]+/)
      .map((word) => word.replace(/^.*\/(?=.)|\.[cm]?js$/g, '').replace(/^(python)[\d.]+$/, '$1'))
      .filter(Boolean);
  const present = new Set(wordsOf(child.command));
  const scores = steps.map(({ text }) => {
    const end = blankQuotes(text).search(/\||\d?>/);
    const words = wordsOf((end < 0 ? text : text.slice(0, end)).replace(/\S*[$*]\S*|(?<!\S)\w+=\S*/g, ''));
    const fitting = words.filter((word) => present.has(word)).length;
    return fitting === 0 ? Number.NEGATIVE_INFINITY : 2 * fitting - words.length;
  });
  const best = Math.max(...scores);
  return Number.isFinite(best) ? scores.indexOf(best) : -1;
}
