import * as z from 'zod';

export const FileAction = z.enum(['edit', 'create', 'delete', 'read']);
export type FileAction = z.infer<typeof FileAction>;

export const PlanFile = z.object({
  /** A workspace path or a glob. */
  path: z.string(),
  action: FileAction,
  why: z.string().optional(),
  /** `12-40` or `12` */
  lines: z.string().optional(),
  sha: z.string().optional(),
});
export type PlanFile = z.infer<typeof PlanFile>;

export const Plan = z.object({
  title: z.string(),
  summary: z.string(),
  files: z.array(PlanFile),
  steps: z.array(z.object({ text: z.string(), done: z.boolean() })),
  constraints: z.array(z.string()),
  decisions: z.array(z.string()),
  protect: z.array(z.string()),
  forbid: z.array(z.string()),
  maxChangedLines: z.number().optional(),
  checks: z.array(z.string()),
});
export type Plan = z.infer<typeof Plan>;

/** A plan file at one moment. */
export const PlanVersion = z.object({ path: z.string(), text: z.string(), plan: Plan });
export type PlanVersion = z.infer<typeof PlanVersion>;

export const StaleFile = z.object({
  path: z.string(),
  change: z.enum(['changed', 'missing', 'exists']),
  /** Unified; absent when the planned text is not to be had on this machine. */
  diff: z.string().optional(),
});
export type StaleFile = z.infer<typeof StaleFile>;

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
