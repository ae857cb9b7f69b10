import type { TestResult } from '../../core/test-report';

export interface Caller {
  pid: number;
  command: string;
  cwd: string;
}

/** A result as a runner gives it, before it has its name. */
export interface RunTest extends Pick<TestResult, 'status' | 'line' | 'message'> {
  /** Absolute. */
  file?: string;
  /** What the name starts with, if not the file: a package or a class. */
  group?: string;
  /** The suites around the test, then the test. */
  path: string[];
  /** If not the end of `path`. */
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

export interface Setup {
  /** The real path of the folder that the command runs in. */
  root: string;
  /** Outside the workspace, and removed after the command. */
  scratch: string;
  /** As the runners before this one left it. */
  env: NodeJS.ProcessEnv;
}

export interface Evidence extends Setup {
  command: string;
  /** Uncut, without terminal codes. */
  output: string;
  /** XML and TAP files that the command wrote. */
  written: readonly { file: string; text: string }[];
  /** What the runners before this one found. */
  runs: readonly Run[];
}

export interface Runner {
  /** Gives the variables that ask for a report. */
  prepare?(setup: Setup): NodeJS.ProcessEnv | Promise<NodeJS.ProcessEnv>;
  /** Mends a command that would undo those variables. */
  rewrite?(command: string): string;
  /** For results that no script in `reporters/` records. */
  read?(evidence: Evidence): Run[] | Promise<Run[]>;
}

export const hasFailure = (run: Run): boolean =>
  run.errors.length > 0 || run.tests.some(({ status }) => status === 'failed');
