import * as z from 'zod';
import { FileChange } from './workspace';

/** What Undo, Revert or Redo does to one path. */
export const Restoration = FileChange.extend({
  /** The content is too large to copy, and is moved here from this path. */
  from: z.string().optional(),
  /** A command may have linked the file to another, which writing in place would change too. */
  unlink: z.boolean().optional(),
  /** Apply brings it from a checkout in which the user had edited the file. */
  byHand: z.boolean().optional(),
});
export type Restoration = z.infer<typeof Restoration>;

/** A file that Undo, Revert or Redo left as it was, wholly or in part. */
export const LeftFile = z.object({
  path: z.string(),
  /**
   * `edited`: later edits do not merge. `unkept`: no copy of one version could be kept. `only_copy`: it may hold the
   * only copy of something. `unknown`: nobody knows who changed it. `unwatched`: snapshots do not cover it, and it may
   * have moved with its folder. `failed`: it could not be written. `in_workspace`: Undo worked in the run's checkout,
   * and the workspace has earlier changes of the run's to this file.
   */
  reason: z.enum(['edited', 'unkept', 'only_copy', 'unknown', 'unwatched', 'failed', 'in_workspace']),
  /** With `edited`: there is no longer a file at this path. */
  missing: z.boolean().optional(),
  /** Where the content that did not come back is kept, or why the write failed. */
  detail: z.string().optional(),
});
export type LeftFile = z.infer<typeof LeftFile>;

export const GitHead = z.object({
  commit: z.string(),
  /** Absent when HEAD is detached. */
  branch: z.string().optional(),
  stash: z.string().optional(),
});
export type GitHead = z.infer<typeof GitHead>;

/**
 * A change to one entry of git's index. `before` and `after` are `MODE OBJECT`, and `head` is the same for `commit`,
 * which was HEAD at the time. `path` is relative to the repository's root.
 */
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
