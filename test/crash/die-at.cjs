// Preloaded into the CLI: counts the steps that change the disk, and dies by SIGKILL at step DIE_AT.
const fs = require('node:fs');

const { writeSync, writeFileSync } = fs;
const dieAt = Number(process.env.DIE_AT);
const report = process.env.STEPS_FILE;
delete process.env.NODE_OPTIONS;
let steps = 0;

function step(lastAct) {
  steps += 1;
  if (steps !== dieAt) return;
  lastAct?.();
  process.kill(process.pid, 'SIGKILL');
}

for (const name of ['writeSync', 'renameSync', 'fsyncSync', 'fdatasyncSync', 'unlinkSync']) {
  const real = fs[name];
  fs[name] = (...args) => {
    if (name === 'writeSync' && args[0] <= 2) return real(...args);
    // Dying in a journal write leaves half a line.
    step(
      name === 'writeSync' && args.length === 5
        ? () => writeSync(args[0], args[1], args[2], args[3] >> 1, args[4])
        : undefined,
    );
    const result = real(...args);
    step();
    return result;
  };
}

if (report) process.on('exit', () => writeFileSync(report, String(steps)));
