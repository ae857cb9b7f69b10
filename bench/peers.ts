import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

interface Manifest {
  version: string;
  dependencies: Record<string, string>;
}

const manifestIn = (folder: string): Manifest | undefined => {
  const file = join(__dirname, folder, 'package.json');
  return existsSync(file) ? (JSON.parse(readFileSync(file, 'utf8')) as Manifest) : undefined;
};

export const installedVersion = (name: string): string | undefined => manifestIn(`node_modules/${name}`)?.version;

export const hasSqlite = (): boolean =>
  existsSync(join(__dirname, 'node_modules/better-sqlite3/build/Release/better_sqlite3.node'));

function npm(command: string, env: NodeJS.ProcessEnv = {}): boolean {
  const options = { cwd: __dirname, shell: true, env: { ...process.env, ...env } };
  return spawnSync(`npm ${command}`, { ...options, stdio: ['ignore', 2, 2] }).status === 0;
}

/** SQLite is a native module, built apart: where that fails, only the checkpointed peer is left out. */
export function installPeers(): void {
  const wanted = Object.entries(manifestIn('.')?.dependencies ?? {});
  if (wanted.every(([name, version]) => installedVersion(name) === version)) return;
  if (!npm('ci --ignore-scripts'))
    throw new Error('The peers could not be installed. Run `npm ci` in bench/ to see why.');
  const nodeFolder = dirname(dirname(process.execPath));
  const hasHeaders = existsSync(join(nodeFolder, 'include/node/node.h'));
  npm('rebuild better-sqlite3', hasHeaders ? { npm_config_nodedir: nodeFolder } : {});
}
