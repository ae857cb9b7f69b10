import type { Verdict } from '../core/verdict';
import { withDoubtAbout, withDoubtAboutCommands } from './doubtful';

/** The parts of a change that a scratch copy holds with and without it. */
export interface Uncompared {
  /** How many changed files of the repository lie outside the open folders. */
  files: number;
  /** One of those folders is no project of its own, and so runs the tests of the one around it. */
  isPartOfProject: boolean;
  submodules: number;
  /** A list of packages has changed, and the copy has those that are installed now. */
  packages: boolean;
  /** The commands ran before the change only in the copy, as with `baton verify`. */
  onlyInCopy: boolean;
}

/**
 * Says how much of the change was not compared. The checks of a part of a project cannot vouch for a part of a change,
 * and no test is excused for failing in a scratch copy that holds some of the change.
 */
export function withUncompared(verdict: Verdict, uncompared: Uncompared): Verdict {
  const { files, isPartOfProject, submodules, packages, onlyInCopy } = uncompared;
  const unproven = files > 0 ? 'subfolder' : submodules > 0 ? 'submodule' : packages && 'packages';
  if (!unproven) return onlyInCopy && verdict.changed.length === 0 ? { ...verdict, nothingToCompare: true } : verdict;
  const noted: Verdict = {
    ...verdict,
    ...(files > 0 && { notCompared: files }),
    ...(submodules > 0 && { submodulesNotCompared: submodules }),
  };
  const old = onlyInCopy ? (verdict.tests?.still_failing ?? []) : [];
  const doubted = onlyInCopy ? withDoubtAboutCommands(withDoubtAbout(noted, old)) : noted;
  if (verdict.state === 'failed' && old.length > 0) return { ...doubted, unproven };
  if (verdict.state !== 'clean') return doubted;
  if (isPartOfProject || old.length > 0) return { ...doubted, state: 'unverified', proven: false, unproven };
  return verdict.unproven === 'passes_without' ? { ...noted, unproven } : noted;
}
