// Copies files. Blocking calls in a thread of their own cost half of what Node's asynchronous ones do.
import { constants, copyFileSync, utimesSync } from 'node:fs';
import { parentPort } from 'node:worker_threads';

export type FileToCopy = [from: string, to: string, modifiedMs: number];

// An empty list is the last.
parentPort?.on('message', (files: FileToCopy[]) => {
  if (files.length === 0) parentPort?.close();
  for (const [from, to, modifiedMs] of files) {
    try {
      copyFileSync(from, to, constants.COPYFILE_FICLONE | constants.COPYFILE_EXCL);
      utimesSync(to, modifiedMs / 1000, modifiedMs / 1000);
    } catch (error) {
      // A file that has been deleted since it was listed, or cannot be read, is left out.
      if (!['ENOENT', 'EACCES'].includes((error as NodeJS.ErrnoException).code ?? '')) throw error;
    }
  }
});
