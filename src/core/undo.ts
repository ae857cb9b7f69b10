import * as z from 'zod';
import { FileChange } from './workspace';

/** What Undo, Revert or Redo does to one path. */
export const Restoration = FileChange.extend({
  /** The content is too large to copy, and is moved here from this path. */
  from: z.string().optional(),
  /** A command may have linked the file to another, which writing in place would change too. */
  unlink: z.boolean().optional(),
});
export type Restoration = z.infer<typeof Restoration>;

/** A path that was not taken back, or not all the way. */
export const Left = z.object({
  path: z.string(),
  /**
   * `edited`: later edits do not merge. `unkept`: no copy of one side could be kept. `only_copy`: it may hold what
   * cannot be restored elsewhere. `unknown`: its author is. `unwatched`: a folder that moved along with others.
   * `failed`: the write did.
   */
  reason: z.enum(['edited', 'unkept', 'only_copy', 'unknown', 'unwatched', 'failed']),
  /** Where the content that did not come back is kept, or why the write failed. */
  detail: z.string().optional(),
});
export type Left = z.infer<typeof Left>;

export const GitHead = z.object({
  commit: z.string(),
  /** Absent when HEAD is detached. */
  branch: z.string().optional(),
  stash: z.string().optional(),
});
export type GitHead = z.infer<typeof GitHead>;

/** An entry of git's index, as `MODE OBJECT`, and what `commit`, then HEAD, has. `path` is from the repository's top. */
export const IndexChange = z.object({
  path: z.string(),
  before: z.string(),
  after: z.string(),
  head: z.string(),
  commit: z.string(),
});
export type IndexChange = z.infer<typeof IndexChange>;

/** What a command did in the first folder's repository. */
export const GitChange = z.object({ before: GitHead, after: GitHead, index: z.array(IndexChange) });
export type GitChange = z.infer<typeof GitChange>;
