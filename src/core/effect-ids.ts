/** The engine's own commands, which no agent called, by the first word of their effect's id. */
const CHECK_STAGES = ['baseline', 'proof', 'check', 'copy'] as const;

/** Before any change; with the plan's tests and no change; on the final files; in a scratch copy. */
export type CheckStage = (typeof CHECK_STAGES)[number];

export const checkStageOf = (id: string): CheckStage | undefined =>
  CHECK_STAGES.find((stage) => id.startsWith(`${stage}:`));

export const isCheckEffect = (id: string): boolean => checkStageOf(id) !== undefined;

/** A write by which the engine applies a plan's tests, or takes them back. */
export const isTestsEffect = (id: string | undefined): boolean => id?.startsWith('tests:') ?? false;
