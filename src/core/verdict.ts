import * as z from 'zod';

export const CheckResult = z.object({
  command: z.string(),
  /** Null when it timed out or was not allowed to run. */
  exitCode: z.number().nullable(),
  output: z.string(),
  refused: z.boolean().optional(),
  /** It names a private file, so no cloud model gets its output. */
  private: z.boolean().optional(),
});
export type CheckResult = z.infer<typeof CheckResult>;

export const Diagnostic = z.object({ path: z.string(), line: z.number(), message: z.string() });
export type Diagnostic = z.infer<typeof Diagnostic>;

export const Verdict = z.object({
  state: z.enum(['clean', 'failed', 'unverified']),
  /** Ticks are the model's word; everything else is the engine's. */
  steps: z.array(z.object({ text: z.string(), ticked: z.boolean() })),
  changed: z.array(z.object({ path: z.string(), added: z.number(), removed: z.number() })),
  untouched: z.array(z.string()),
  outside: z.array(z.object({ path: z.string(), command: z.string() })),
  rules: z.array(z.object({ rule: z.string(), held: z.boolean(), detail: z.string().optional() })),
  checks: z.array(CheckResult.extend({ failedBefore: z.boolean().optional() })),
  /** The editor's errors in changed files that were not there at approval. */
  newErrors: z.array(Diagnostic),
  refused: z.array(z.string()),
  /** Prose constraints, which no machine checked. */
  unchecked: z.array(z.string()),
});
export type Verdict = z.infer<typeof Verdict>;
