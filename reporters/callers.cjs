// The chain of processes from a test runner up to the check, which tells what else a failure kept from running.
const { execFileSync } = require('child_process');
const { readFileSync, readlinkSync } = require('fs');

function fromProc(pid) {
  const stat = readFileSync(`/proc/${pid}/stat`, 'latin1');
  return {
    parent: Number(stat.slice(stat.lastIndexOf(')') + 2).split(' ')[1]),
    command: readFileSync(`/proc/${pid}/cmdline`, 'utf8').replace(/\0/g, ' ').trim(),
    cwd: readlinkSync(`/proc/${pid}/cwd`),
  };
}

function fromPs(pid) {
  const row = execFileSync('/bin/ps', ['-ww', '-o', 'ppid=,args=', '-p', String(pid)], { encoding: 'utf8' });
  const [, parent, command] = /(\d+) (.*)/s.exec(row);
  return { parent: Number(parent), command: command.replace(/\\012/g, '\n').trim(), cwd: process.cwd() };
}

/** The process itself comes first. Undefined where the system does not tell. */
function callers(start) {
  if (process.platform === 'win32') return undefined;
  const chain = [];
  try {
    for (let pid = start; pid > 1 && pid !== Number(process.env.BATON_PID); ) {
      const { parent, command, cwd } = process.platform === 'linux' ? fromProc(pid) : fromPs(pid);
      chain.push({ pid, command, cwd });
      pid = parent;
    }
  } catch {
    return undefined;
  }
  return chain;
}

module.exports = { callers };
// The Python reporters ask in this way.
if (require.main === module) console.log(JSON.stringify(callers(process.ppid) || []));
