import { execFileSync } from 'node:child_process';
import { instructionsOf, notePath, noteText, READER, RELAY, type Reply } from './scenario';

type Files = Record<string, string>;

export const agentFile = (name: string, header: string): Files => ({
  [`.baton/agents/${name}.md`]: `---\ndescription: The ${name}\n${header}\n---\n${instructionsOf(name)}\n`,
});

export function relayFiles(): Files {
  const agents = RELAY.map((name, index) =>
    agentFile(name, `tools: [read_file]\nhandoffs: [${RELAY[index + 1] ?? ''}]`),
  );
  return Object.assign({ '.baton/chains/relay.yaml': `start: ${RELAY[0]}\nsteps:\n  ${RELAY[0]}: {}\n` }, ...agents);
}

export function readerFiles(notes: number): Files {
  const texts = Array.from({ length: notes }, (_, index) => [notePath(index), noteText(index)]);
  return { ...agentFile(READER, 'tools: [read_file]'), ...Object.fromEntries(texts) };
}

const TOTAL = 'src/total.js';
const CHECK = 'node --version';

export function codeFiles(size: number): Files {
  const others = Array.from({ length: size - 2 }, (_, index) => [
    `src/module${Math.floor(index / 20)}/file${index}.js`,
    `export const value${index} = compute(${index});\n`,
  ]);
  return { '.gitignore': 'dist/\n*.log\n', [TOTAL]: 'export const total = 0;\n', ...Object.fromEntries(others) };
}

export const editTotal = (from: number): Reply => ({
  tool: 'edit_file',
  input: { path: TOTAL, old_text: `total = ${from};`, new_text: `total = ${from + 1};` },
});

export const submitPlan = (...steps: string[]): Reply => ({
  tool: 'submit_plan',
  input: {
    title: 'Raise the total',
    summary: 'It is too low.',
    files: [{ path: TOTAL, action: 'edit' }],
    steps,
    checks: [CHECK],
  },
});

export const limitedPlan = (files: { path: string; action: string }[], lines: number): Reply => ({
  tool: 'submit_plan',
  input: { ...submitPlan('Change each file.').input, files, max_changed_lines: lines },
});

/** The main job on `codeFiles`, whose total stands at `from`: look around, plan, edit, run a command. */
export const codeJob = (from = 0): Reply[] => [
  { tool: 'list_files', input: {} },
  { tool: 'search', input: { pattern: 'const total' } },
  { tool: 'read_file', input: { path: TOTAL } },
  submitPlan('Add one.'),
  editTotal(from),
  { tool: 'run_command', input: { command: CHECK } },
  { tool: 'complete_step', input: { step: 1 } },
];

export function commitAll(cwd: string, env: NodeJS.ProcessEnv): void {
  // Above the threshold git writes one pack, not a file for each object.
  const settings = ['user.name=Bench', 'user.email=bench@example.com', 'gc.auto=0', 'core.bigFileThreshold=1'];
  for (const command of ['init -q', 'add -A', 'commit -qm Start'])
    execFileSync('git', [...settings.flatMap((setting) => ['-c', setting]), ...command.split(' ')], { cwd, env });
}
