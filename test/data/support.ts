import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { assetPath } from '../../src/core/assets';

let built = process.env.BUILT !== undefined;

/** Workers run from `dist`, also when the rest runs from its source. */
export function buildWorkers() {
  if (!built) execFileSync(process.execPath, ['-r', 'tsx/cjs', 'scripts/build.ts', 'workers'], { cwd: assetPath() });
  built = true;
}

/** A new folder for each test of the suite that calls this. */
export function scratchFolder() {
  const scratch = {
    path: '',
    write(name: string, content: string | Uint8Array) {
      const file = join(scratch.path, name);
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, content);
      return file;
    },
  };
  beforeEach(() => {
    scratch.path = realpathSync(mkdtempSync(join(tmpdir(), 'baton-data-')));
  });
  afterEach(() => rmSync(scratch.path, { recursive: true, force: true }));
  return scratch;
}
