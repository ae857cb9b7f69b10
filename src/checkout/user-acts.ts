import { basename, dirname, join } from 'node:path';
import { hashOf } from './file-bytes';
import { realFolder } from './home';
import { filesBelow } from './literal-path';
import { statOf } from './locate';
import { DEPENDENCY_FOLDERS } from './walk';
import type { KnownWrite } from './watches';

/** A link that is renamed or deleted is itself, not its target. */
const placeOf = (absolute: string): string => join(realFolder(dirname(absolute)), basename(absolute));

function asItIs(path: string): KnownWrite {
  const stats = statOf(path);
  return { path, after: stats && !stats.isDirectory() ? hashOf(path, stats) : null };
}

export const saved = (absolute: string): KnownWrite => asItIs(realFolder(absolute));
export const gone = (absolute: string): KnownWrite => ({ path: placeOf(absolute), after: null });
export const touched = (absolute: string): KnownWrite => ({ path: placeOf(absolute) });

/** A file, or all that is in a folder. */
export function arrived(absolute: string): KnownWrite[] {
  const place = placeOf(absolute);
  if (!statOf(place)?.isDirectory()) return [asItIs(place)];
  return filesBelow(place, DEPENDENCY_FOLDERS).map((file) => asItIs(join(place, file)));
}
