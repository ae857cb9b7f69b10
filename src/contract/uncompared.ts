import type { Verdict } from '../core/verdict';
import { withDoubtAbout, withDoubtAboutCommands } from './doubtful';

/** Changes that cannot be taken out of a scratch copy, so that the tests ran with them both times. */
export interface Uncompared {
  /** How many changed files of the repository lie outside the open folders. */
  filesOutside: number;
  /** There are such files, and an open folder has no manifest, so it runs the tests of the project above it. */
  isPartOfProject: boolean;
  submodules: number;
  /** A list of packages has changed, and the copy has those that are installed now. */
  packages: boolean;
  /** The commands ran before the change only in the copy, as with `baton verify`. */
  baselineOnlyInCopy: boolean;
}

/**
 * Says how much of the change was not compared. A clean verdict becomes unverified if it is about only a part of a
 * project, or if it excuses a test for failing in a copy that still had some of the change.
 */
export function withUncompared(verdict: Verdict, uncompared: Uncompared): Verdict {
  const { filesOutside, isPartOfProject, submodules, packages, baselineOnlyInCopy } = uncompared;
  const unproven = filesOutside > 0 ? 'subfolder' : submodules > 0 ? 'submodule' : packages && 'packages';
  if (!unproven)
    return baselineOnlyInCopy && verdict.changed.length === 0 ? { ...verdict, nothingToCompare: true } : verdict;
  const noted: Verdict = {
    ...verdict,
    ...(filesOutside > 0 && { notCompared: filesOutside }),
    ...(submodules > 0 && { submodulesNotCompared: submodules }),
  };
  const old = baselineOnlyInCopy ? (verdict.tests?.still_failing ?? []) : [];
  const doubted = baselineOnlyInCopy ? withDoubtAboutCommands(withDoubtAbout(noted, old)) : noted;
  if (verdict.state === 'failed' && old.length > 0) return { ...doubted, unproven };
  if (verdict.state !== 'clean') return doubted;
  if (isPartOfProject || old.length > 0) return { ...doubted, state: 'unverified', proven: false, unproven };
  return verdict.unproven === 'passes_without' ? { ...noted, unproven } : noted;
}
