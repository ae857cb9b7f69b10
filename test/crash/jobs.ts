import { calls, edit, handoff, plan, read, shell, write } from '../chains/rig';
import { call, type Script, type ScriptedReply } from '../support/script';

/** Edits that would show if they landed twice, and a command that counts its runs outside the workspace. */
const grow = (path: string) => edit(path, 'export', '/* once */ export');
export const COUNTED = 'sh ../counted.sh';

const planned = plan({
  files: [
    { path: 'a.ts', action: 'edit' },
    { path: 'b.ts', action: 'edit' },
    { path: 'old.ts', action: 'delete' },
    { path: 'new.ts', action: 'create' },
    { path: 'out.txt', action: 'edit' },
  ],
  checks: ['grep -q once a.ts'],
  tests: [{ path: 'test/once.sh', content: 'grep -q once a.ts\n' }],
  proof: ['sh test/once.sh'],
});
const replaceOld = [write('new.ts', 'new\n'), call('delete_file', { path: 'old.ts' })];
const tick = call('complete_step', { step: 1 });
const done = { text: 'Done.' };

/** By the start of the agent's instructions; a reply is picked by the agent's turn, so that a restart changes nothing. */
const REPLIES: Record<string, ScriptedReply[]> = {
  'You plan': [calls(read('a.ts'), read('b.ts')), calls(planned)],
  'You carry out': [calls(grow('a.ts'), ...replaceOld), calls(shell(COUNTED), tick), done, calls(grow('b.ts')), done],
  'You review': [calls(handoff('implementer', 'b.ts too.')), { text: 'Good.' }],
  'You get the approved': [
    calls(call('delegate', { tasks: ['a.ts', 'b.ts'].map((file) => ({ to: 'worker', brief: `FILE ${file}` })) })),
    calls(shell(COUNTED), tick),
    done,
  ],
  'You gather': [calls(read('a.ts')), { text: 'Findings (a.ts).' }],
  'Decide who': [calls(handoff('support', 'A bug.'))],
  'You prepare data': [
    calls(call('query_data', { path: 'sales.csv', sql: 'SELECT sum(n) AS n FROM data', save_as: 'sum.csv' })),
    done,
  ],
  'Answer the user': [calls(call('save_artifact', { name: 'answer.md', content: 'Three.' })), done],
};

export const presetScript: Script = ({ system, turn, text }) => {
  const file = system.startsWith('You do the one task') ? /FILE (\S+)/.exec(text)?.[1] : undefined;
  if (file) return turn === 0 ? calls(grow(file), ...(file === 'a.ts' ? replaceOld : [])) : done;
  return (
    Object.entries(REPLIES).find(([start]) => system.startsWith(start))?.[1][turn] ?? {
      text: `Reply to: ${system.slice(0, 20)}`,
    }
  );
};

export const PROJECT = {
  'a.ts': 'export const a = 1;\n',
  'b.ts': 'export const b = 1;\n',
  'old.ts': 'old\n',
  'out.txt': '',
  'sales.csv': 'id,n\nx,1\ny,2\n',
};
