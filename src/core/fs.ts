import { type Dirent, readdirSync, readFileSync } from 'node:fs';
import { sep } from 'node:path';

/** Whether the path is the folder or lies below it. Both must be absolute and normalized. */
export const isWithin = (folder: string, path: string): boolean =>
  path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);

/** Undefined if the file is missing or cannot be read. */
export function tryReadText(file: string): string | undefined {
  try {
    return readFileSync(file, 'utf8');
  } catch {
    return undefined;
  }
}

/** Empty for a folder that is gone or cannot be read. */
export function entriesOf(absolute: string): Dirent[] {
  try {
    return readdirSync(absolute, { withFileTypes: true });
  } catch {
    return [];
  }
}
