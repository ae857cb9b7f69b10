import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { batonHome } from './home';

const PREFIX = 'baton-draft-';
/** Far longer than a write can take, even on a machine that slept through it for a night. */
const ABANDONED_MS = 24 * 3_600_000;

const places = (): string[] => [tmpdir(), batonHome()];

/** A new folder for a draft, on the destination's device, if there is a place for one. */
export function stagingFolder(destination: string): string | undefined {
  // On Windows a moved file keeps the access rules of the folder that it was made in.
  if (process.platform === 'win32') return undefined;
  const device = fs.statSync(destination).dev;
  for (const candidate of places()) {
    try {
      if (fs.statSync(candidate).dev === device) return fs.mkdtempSync(join(candidate, PREFIX));
    } catch {
      // Missing or read-only: try the next.
    }
  }
  return undefined;
}

/** Removes the drafts that killed processes left, which can hold private text. */
export async function sweepDrafts(folders = places()): Promise<void> {
  for (const folder of folders) {
    for (const name of await fs.promises.readdir(folder).catch(() => [])) {
      if (name.startsWith(PREFIX)) await removeIfAbandoned(join(folder, name)).catch(() => {});
    }
  }
}

async function removeIfAbandoned(staging: string): Promise<void> {
  const found = await fs.promises.lstat(staging);
  if (!found.isDirectory() || found.uid !== process.getuid?.() || Date.now() - found.mtimeMs < ABANDONED_MS) return;
  await fs.promises.rm(join(staging, 'draft'), { force: true });
  await fs.promises.rmdir(staging);
}
