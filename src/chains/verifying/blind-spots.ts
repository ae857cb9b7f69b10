// Finds where the commands may have run on other code than the verdict is about.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { PYTHON_MANIFESTS } from '../../checkout/copy-dependencies';
import { changedAround, submodulesSinceBase } from '../../checkout/git-base';
import { PACKAGE_LISTS } from '../../checkout/package-lists';
import { pathBelow } from '../../checkout/roots';
import type { Evidence } from '../../contract/judge';
import type { Original } from '../../contract/originals';
import type { Uncompared } from '../../contract/uncompared';
import type { RunContext } from '../context';
import { copyOf } from '../runs/isolation';
import { BATON_NOTES } from './work-tree';

/** A test runner stops at one of these when it looks upwards for its project. */
const PROJECT_FILES = [
  'package.json',
  'deno.json',
  ...PYTHON_MANIFESTS,
  'pytest.ini',
  'tox.ini',
  'go.mod',
  'Cargo.toml',
  'pom.xml',
  'build.gradle',
  'build.gradle.kts',
];

export async function findBlindSpots(
  run: RunContext,
  { changes }: Pick<Evidence, 'changes'>,
): Promise<Pick<Evidence, 'originals' | 'uncompared'>> {
  const paths = changes.map(({ path }) => path);
  return { originals: originalsOf(run, paths), uncompared: await findUncompared(run, paths) };
}

/** In a run's own checkout, an installed package may still point to the user's files. */
function originalsOf(run: RunContext, paths: readonly string[]): Original[] | undefined {
  const unresolved = copyOf(run)?.unresolved;
  if (!unresolved) return undefined;
  return paths.map((path) => {
    const absolute = run.services.privacy.paths.fileOf(path);
    return { absolute, loadedBy: unresolved.filter(({ folder }) => pathBelow(folder, absolute) !== undefined) };
  });
}

async function findUncompared({ state, checkout }: RunContext, changed: readonly string[]): Promise<Uncompared> {
  const base = state.approvedPlan?.approval.base;
  const changedOutside = new Set<string>();
  let submodules = 0;
  let isPartOfProject = false;
  for (const root of checkout.roots) {
    const commit = base?.[root.name];
    if (commit === undefined) continue;
    const paths = (await changedAround(checkout, root, commit)).filter((path) => !BATON_NOTES.test(path));
    for (const path of paths) changedOutside.add(path);
    isPartOfProject ||= paths.length > 0 && !PROJECT_FILES.some((name) => existsSync(join(root.path, name)));
    submodules += (await submodulesSinceBase(root, commit)).length;
  }
  const packages = changed.some((path) => PACKAGE_LISTS.test(path));
  return {
    filesOutside: changedOutside.size,
    isPartOfProject,
    submodules,
    packages,
    baselineOnlyInCopy: base !== undefined,
  };
}
