// Preloaded into the CLI, so that it takes its Windows branches on another system. The test supplies the programs.
const childProcess = require('node:child_process');
const fs = require('node:fs');

// These of Node's own modules look at the platform as they load, and must see the true one.
for (const name of ['os', 'net', 'dns', 'tty', 'fs/promises', 'worker_threads']) require(`node:${name}`);
Object.defineProperty(process, 'platform', { value: 'win32' });
delete process.env.NODE_OPTIONS;

// Windows keeps a folder's name as it was spelt, and only the native realpath finds its true case.
const { realpathSync } = fs;
const keepingCase = (path) => (realpathSync(path).toLowerCase() === path.toLowerCase() ? path : realpathSync(path));
fs.realpathSync = Object.assign(keepingCase, { native: realpathSync.native });
process.cwd = () => process.env.CD;

// What Windows knows of each process: its folder as given, and when it started.
const { spawn } = childProcess;
childProcess.spawn = (program, ...rest) => {
  const { env = process.env, ...options } = rest.pop();
  return spawn(program, ...rest, { ...options, env: { ...env, CD: options.cwd, STARTED: Date.now() } });
};

for (const name of ['spawnSync', 'execFileSync', 'execSync']) {
  const blocking = childProcess[name];
  childProcess[name] = (program, ...rest) => {
    fs.appendFileSync(process.env.BLOCKING_CALLS, `${program}\n`);
    return blocking(program, ...rest);
  };
}
