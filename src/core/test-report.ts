import * as z from 'zod';

export const TestResult = z.object({
  /** Unique in its report, and the same for the same test in another run, another copy of the files or another command. */
  name: z.string(),
  /** The test's own name as its source spells it, without file, suite or parameters. */
  title: z.string(),
  /** An expected failure counts as skipped. */
  status: z.enum(['passed', 'failed', 'skipped']),
  /** Relative to the folder that the command ran in, with `/`. */
  file: z.string().optional(),
  line: z.number().optional(),
  /** The start of a failure's message. */
  message: z.string().optional(),
  /** For a row of a table that is named by its place, a hash of its test and its values. */
  row: z.string().optional(),
  /** Where a runner counts all subtests as one test, those that failed: each one's place and a hash of its label. */
  failedSubtests: z.array(z.object({ index: z.number(), label: z.string() })).optional(),
});
export type TestResult = z.infer<typeof TestResult>;

/** What the test runners behind one command reported. */
export const TestReport = z.object({
  runners: z.array(z.string()),
  tests: z.array(TestResult),
  /** Failures that belong to no test: a build or import error, a crash, a failed hook. */
  errors: z.array(z.object({ file: z.string().optional(), message: z.string() })),
  /** Something did not run, or the command may have failed for more than the tests and errors named here. */
  partial: z.literal(true).optional(),
});
export type TestReport = z.infer<typeof TestReport>;
