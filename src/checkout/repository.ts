import { lstatSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { realFolder } from './home';

/**
 * The real path of the git repository around a folder, or of the folder itself if there is none. A submodule belongs
 * to the repository around it. A repository of the whole home folder holds the user's settings, and encloses nothing.
 */
export function repositoryOf(folder: string): string {
  const home = realFolder(homedir());
  let top = realFolder(folder);
  for (let at = top; at !== home && at !== dirname(at); at = dirname(at)) {
    const git = gitEntryIn(at);
    if (git) top = at;
    if (git === 'folder') break;
  }
  return top;
}

function gitEntryIn(folder: string): 'file' | 'folder' | undefined {
  try {
    return lstatSync(join(folder, '.git')).isFile() ? 'file' : 'folder';
  } catch {
    return undefined;
  }
}
