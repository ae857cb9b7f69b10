import { applyPatch, parsePatch, reversePatch, type StructuredPatch } from 'diff';

/** What a plan's `## Tests` do to one file. */
export interface TestPatch {
  path: string;
  creates: boolean;
  deletes: boolean;
  patch: StructuredPatch;
}

const NO_FILE = '/dev/null';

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
  const patched = applyPatch(text ?? '', patch);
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
