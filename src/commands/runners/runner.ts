import type { TestResult } from '../../core/test-report';

export interface Caller {
  pid: number;
  command: string;
  cwd: string;
}

/** A result as a runner gives it. `toReport` makes the test's full name from it. */
export interface RunTest extends Pick<TestResult, 'status' | 'line' | 'message' | 'row' | 'failedSubtests'> {
  /** Absolute. */
  file?: string;
  /** What the name starts with, if not the file: a package or a class. */
  group?: string;
  /** The suites around the test, then the test. */
  path: string[];
  /** By default, the last part of `path`. */
  title?: string;
}

/** One start of one test runner. */
export interface Run {
  runner: string;
  tests: RunTest[];
  errors: { file?: string; message: string }[];
  partial?: boolean;
  /** The runner's process, then its parent, and so on up to the check. */
  callers?: Caller[];
}

export interface CheckSetup {
  /** The real path of the folder that the command runs in. */
  root: string;
  /** Outside the workspace, and removed after the command. */
  scratch: string;
  /** The command's environment, with what earlier runners have added. */
  env: NodeJS.ProcessEnv;
}

export interface CheckOutput extends CheckSetup {
  command: string;
  /** Uncut, without terminal codes. */
  output: string;
  /** XML and TAP files that the command wrote. */
  written: readonly { file: string; text: string }[];
  /** What the runners before this one found. */
  runs: readonly Run[];
}

export interface TestRunner {
  /** Gives the environment variables that make the runner write a report. */
  prepare?(setup: CheckSetup): NodeJS.ProcessEnv | Promise<NodeJS.ProcessEnv>;
  /** Changes a command that would overwrite those variables, so that they still apply. */
  rewrite?(command: string): string;
  /** Reads results from the output or from files, where no script in `reporters/` records them. */
  read?(evidence: CheckOutput): Run[] | Promise<Run[]>;
}

export const hasFailure = (run: Run): boolean =>
  run.errors.length > 0 || run.tests.some(({ status }) => status === 'failed');
