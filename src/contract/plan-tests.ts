import { applyPatch, formatPatch, OMIT_HEADERS, parsePatch, reversePatch, type StructuredPatch } from 'diff';
import { unifiedDiff } from '../checkout/line-diff';

/** What a plan's `## Tests` do to one file. */
export interface TestPatch {
  path: string;
  creates: boolean;
  deletes: boolean;
  patch: StructuredPatch;
}

export const NO_FILE = '/dev/null';

/** Throws if the diff is malformed. */
export function testPatches(diff: string | undefined): TestPatch[] {
  return (diff?.trim() ? parsePatch(diff) : []).map((patch) => {
    const [creates, deletes] = [patch.oldFileName === NO_FILE, patch.newFileName === NO_FILE];
    const path = ((deletes ? patch.oldFileName : patch.newFileName) ?? '').replace(/^[ab]\//, '');
    return { path, creates, deletes, patch };
  });
}

/** The file's text with the patch, or undefined if the patch does not fit. Null stands for no file. */
export function applyTestPatch({ creates, deletes, patch }: TestPatch, text: string | null): string | null | undefined {
  if (creates !== (text === null)) return undefined;
  const patched = applyPatch(text ?? '', patch, { compareLine });
  if (patched === false || (deletes && patched !== '')) return undefined;
  return deletes ? null : patched;
}

/** The file's text without the patch, or undefined if the file does not hold it. */
export function revertTestPatch(
  { path, creates, deletes, patch }: TestPatch,
  text: string | null,
): string | null | undefined {
  return applyTestPatch({ path, creates: deletes, deletes: creates, patch: reversePatch(patch) }, text);
}

/** A file may mix line endings, and an editor may trim the unchanged lines of a plan's diff. */
function compareLine(_number: number, line: string, sign: string, quoted: string): boolean {
  return sign === ' ' ? line.trimEnd() === quoted.trimEnd() : line.replace(/\r$/, '') === quoted.replace(/\r$/, '');
}

export function fileHeader(path: string, creates: boolean, deletes: boolean): string {
  return `--- ${creates ? NO_FILE : `a/${path}`}\n+++ ${deletes ? NO_FILE : `b/${path}`}\n`;
}

/** One file's part of a plan's diff; empty if nothing changes. Null stands for no file. */
export function testDiff(path: string, before: string | null, after: string): string {
  const hunks = unifiedDiff(path, before ?? '', after).replace(/^(?:[^\n]*\n){2}/, '');
  return hunks === '' && before !== null ? '' : fileHeader(path, before === null, false) + hunks;
}

export function renderTestPatch({ path, creates, deletes, patch }: TestPatch): string {
  const hunks = patch.hunks.length > 0 ? formatPatch(structuredClone(patch), OMIT_HEADERS) : '';
  return fileHeader(path, creates, deletes) + hunks;
}
