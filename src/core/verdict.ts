import * as z from 'zod';
import { Denial } from './sandbox';
import { TestResult } from './test-report';
import { Weakening } from './weakening';

/** One run of a check or a proof. */
export const CheckResult = z.object({
  command: z.string(),
  /** Null when it timed out or was not allowed to run. */
  exitCode: z.number().nullable(),
  output: z.string(),
  refused: z.boolean().optional(),
  /** It names a private file, so no cloud model gets its output. */
  private: z.boolean().optional(),
  /** It failed, and the sandbox may be the cause. */
  denied: z.array(Denial).optional(),
});
export type CheckResult = z.infer<typeof CheckResult>;

export const JudgedCheck = CheckResult.extend({
  failedBefore: z.boolean().optional(),
  /** It fails in the same way with only what others have changed since the start. */
  failsWithout: z.boolean().optional(),
  /**
   * `excused`: it failed only in tests that are flaky or were failing already. `doubtful`: it would be excused, but some
   * of those tests may have passed before. `empty`: its runner ran no test.
   */
  outcome: z.enum(['passed', 'excused', 'doubtful', 'empty', 'failed', 'refused']).optional(),
  /** How many tests ran. Absent when it was judged by its exit code alone. */
  ran: z.number().optional(),
  /** Its runner reported a failure that belongs to no test, such as a build or import error. */
  errored: z.boolean().optional(),
  /** The first of the failures that count against the change. */
  failures: z.array(TestResult).optional(),
});
export type JudgedCheck = z.infer<typeof JudgedCheck>;

export const Diagnostic = z.object({ path: z.string(), line: z.number(), message: z.string() });
export type Diagnostic = z.infer<typeof Diagnostic>;

export const Reason = z.enum(['check', 'proof', 'unchanged', 'unfinished', 'tests', 'outside', 'rule', 'errors']);
export type Reason = z.infer<typeof Reason>;

/** Test names, each in one of the first four lists at most. */
export const TestSummary = z.object({
  fixed: z.array(z.string()),
  broken: z.array(z.string()),
  /** How many of `broken` are new, and so have never passed. */
  broken_new: z.number().optional(),
  still_failing: z.array(z.string()),
  flaky: z.array(z.string()),
  /** They began to fail after the start, and fail in the same way with only what others have changed. */
  failing_without: z.array(z.string()).optional(),
  /** They fail now, and failed in a scratch copy that may have held a part of the change. They are in no other list. */
  doubtful: z.array(z.string()).optional(),
  ran: z.number(),
});
export type TestSummary = z.infer<typeof TestSummary>;

export const Verdict = z.object({
  state: z.enum(['clean', 'failed', 'unverified']),
  /** Clean, and a proof or check, with the tests as they are now, failed without the change and passes with it. */
  proven: z.boolean().default(false),
  reasons: z.array(Reason).default([]),
  /** Absent where no runner's output is understood. */
  tests: TestSummary.optional(),
  /**
   * Why passing tests prove nothing: they pass without the change too, a scratch copy could not run them, in the
   * run's own checkout they load the user's original files, only a subfolder of the changed project was compared, or the
   * scratch copy shared a changed submodule, packages that may have changed, or an ignored build of the change.
   */
  unproven: z.enum(['passes_without', 'copy', 'checkout', 'subfolder', 'submodule', 'packages', 'build']).optional(),
  /** For `baton verify`, how many changed files of the repository lie outside the workspace. */
  notCompared: z.number().optional(),
  /** For `baton verify`, how many submodules have changed. */
  submodulesNotCompared: z.number().optional(),
  /** For `baton verify`, no file differs from the base. */
  nothingToCompare: z.boolean().optional(),
  /** Only the model says that a step is ticked. The engine has checked everything else in a verdict. */
  steps: z.array(z.object({ text: z.string(), ticked: z.boolean() })),
  /** `to` is where someone else has since moved the file. */
  changed: z.array(z.object({ path: z.string(), to: z.string().optional(), added: z.number(), removed: z.number() })),
  /** The first of the files that the user, another run or any other program has changed since the start. */
  byOthers: z.array(z.string()).optional(),
  /** Locked test files that are gone, though the run did not remove them. `to` is where the same text is now. */
  lostTests: z.array(z.object({ path: z.string(), to: z.string().optional() })).optional(),
  untouched: z.array(z.string()),
  /** Planned files that were not created, moved or deleted. */
  unfinished: z.array(z.string()).default([]),
  /** Agents whose delegated task failed and was not done again. */
  failedTasks: z.array(z.string()).default([]),
  outside: z.array(z.object({ path: z.string(), command: z.string() })),
  weakened: z
    .array(Weakening.extend({ accepted: z.boolean().optional(), private: z.boolean().optional() }))
    .default([]),
  rules: z.array(
    z.object({
      rule: z.string(),
      held: z.boolean(),
      waived: z.boolean().optional(),
      detail: z.string().optional(),
      /** The files that break it. */
      paths: z.array(z.string()).optional(),
    }),
  ),
  checks: z.array(JudgedCheck),
  proofs: z.array(JudgedCheck).default([]),
  /** The editor's errors in changed files that were not there at approval. */
  newErrors: z.array(Diagnostic.extend({ accepted: z.boolean().optional() })),
  refused: z.array(z.string()),
  /** Prose constraints, which no machine checked. */
  unchecked: z.array(z.string()),
});
export type Verdict = z.infer<typeof Verdict>;
