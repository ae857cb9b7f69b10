import { t } from './l10n';
import type { LeftFile } from './undo';

export function describeLeft({ path, reason, missing, detail }: LeftFile): string {
  const sentence = {
    edited: () =>
      missing
        ? t('Left {0}: it has since been renamed or deleted. If you renamed it, rename it back and try again.', path)
        : t('Left {0}: later edits do not merge.', path),
    unkept: () => t('Left {0}: no copy of it could be kept.', path),
    only_copy: () => t('Left {0}: it may be the only copy of something that cannot be restored.', path),
    unknown: () => t('Left {0}: Baton cannot tell who changed it, so the change may be yours.', path),
    unwatched: () =>
      t('Left {0}: it is not watched. If it was moved here with its folder, move it back yourself.', path),
    failed: () => t('Left {0}: it could not be written.', path),
    in_workspace: () =>
      t(
        'Left {0} in the workspace: this Undo worked in the run’s checkout. Undo again to take back its earlier changes.',
        path,
      ),
  }[reason]();
  if (detail === undefined) return sentence;
  return `${sentence} ${reason === 'failed' ? detail : t('The other version is kept in {0}', detail)}`;
}

/** A sentence for each file that Apply could not merge. */
export function describeConflicts({
  conflicts,
  left,
}: {
  conflicts: readonly string[];
  left: readonly LeftFile[];
}): string[] {
  const describe = ({ path, reason, detail }: LeftFile): string => {
    const what =
      reason === 'edited' ? t('Conflict in {0}: your version stays.', path) : t('{0} could not be changed.', path);
    return `${what} ${detail === undefined ? t('The run had deleted it.') : t('The run’s version is kept in {0}', detail)}`;
  };
  return [
    ...conflicts.map((path) => t('Conflict in {0}: both versions are in the file, between conflict markers.', path)),
    ...left.map(describe),
  ];
}

const MAX_SENTENCES = 5;

/** Says which files Apply wrote under the new names that the user had given them. */
export function describeRenames({ renamed = [] }: { renamed?: readonly { from: string; path: string }[] }): string[] {
  if (renamed.length === 0) return [];
  const named = renamed.slice(0, MAX_SENTENCES).map(({ from, path }) => `${from} → ${path}`);
  const list = named.join(', ') + (renamed.length > named.length ? ', …' : '');
  return [
    t('Apply followed your renames, but paths inside the files and the plan may still be the old ones: {0}', list),
  ];
}

/** A sentence for each file or, if there are many files, one for each reason. */
export function summariseLeft(left: readonly LeftFile[]): string[] {
  if (left.length <= MAX_SENTENCES) return left.map(describeLeft);
  return [...new Set(left.map(({ reason }) => reason))].map((reason) =>
    describeLeft({ reason, path: left.flatMap((each) => (each.reason === reason ? each.path : [])).join(', ') }),
  );
}
