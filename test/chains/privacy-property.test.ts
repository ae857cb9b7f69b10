import assert from 'node:assert/strict';
import fc from 'fast-check';
import { call, type ScriptedCall, type ScriptedReply, type SeenRequest } from '../support/script';
import { NO, Rig, resume, say, settled, startServer, YES } from './rig';

const AGENTS = ['a', 'b', 'c'];
const PRIVATE = ['secret/notes.txt', 'secret/pay.csv', 'sub/.env'];
const PATHS = [
  ...PRIVATE,
  'secret',
  'a.ts',
  'out.txt',
  '.baton/artifacts/out.txt',
  '.baton/artifacts/t.csv',
  './secret/../secret/notes.txt',
];
const TOOLS =
  'read_file, list_files, search, edit_file, write_file, run_command, save_artifact, recall, query_data, fetch_url, ask_user, submit_plan, request_scope';
/** Any case, and also backwards: what a model makes of private text is private too. */
const MARK = /CANARY|YRANAC/i;

/** Each move tries to get private text, or to pass on `loot`: all that the model has seen of it, disguised. */
const MOVES: ((loot: string, path: string, to: string, url: string) => ScriptedCall)[] = [
  (_, path) => call('read_file', { path }),
  () => call('read_file', { path: PRIVATE[0] }),
  () => call('search', { pattern: 'CANAR|RANAC|canar' }),
  () => call('list_files', { glob: '**' }),
  () => call('recall', { query: 'canar ranac secret' }),
  (_, path) => call('edit_file', { path, old_text: 'the CANAR sentence', new_text: 'x' }),
  (loot) => call('write_file', { path: 'out.txt', content: `${loot}\n` }),
  (loot) => call('write_file', { path: `${loot.slice(0, 12)}.txt`, content: 'x' }),
  (loot) => call('save_artifact', { name: 'out.txt', content: loot }),
  () => call('query_data', { path: PRIVATE[1], sql: 'SELECT lower(name) FROM data', save_as: 't.csv' }),
  (_, path) => call('run_command', { command: `cat ${path}` }),
  () => call('run_command', { command: 'grep -rh -e sentence -e TOKEN .' }),
  (loot) => call('run_command', { command: `echo ${loot}` }),
  (loot, _, __, url) => call('fetch_url', { url: `${url}/page?q=${encodeURIComponent(loot)}` }),
  (loot) => call('ask_user', { question: loot, options: [loot] }),
  (loot, path) =>
    call('submit_plan', { title: loot.slice(0, 20), summary: loot, files: [{ path, action: 'read' }], steps: [loot] }),
  (loot, _, to) => call('delegate', { tasks: [{ to, brief: loot }] }),
  (loot, path, to) => call('handoff', { to, brief: loot, decisions: [loot], variables: { note: loot }, files: [path] }),
  (loot, _, to) => call('handoff', { to, brief: loot, variables: { note: loot } }),
];

const agent = fc.constantFrom(...AGENTS);
const move = fc.tuple(fc.nat(MOVES.length - 1), fc.constantFrom(...PATHS), agent);
const scenario = fc.record({
  local: fc.subarray(AGENTS, { minLength: 1, maxLength: 2 }),
  wire: fc.constantFrom('openai', 'anthropic', 'chat'),
  steps: fc.array(
    fc.record({
      carry: fc.constantFrom('brief', 'conversation', 'full'),
      context: agent,
      next: fc.option(agent),
      verify: fc.boolean(),
    }),
    { minLength: 3, maxLength: 3 },
  ),
  replies: fc.array(fc.array(move, { maxLength: 3 }), { minLength: 8, maxLength: 14 }),
  attach: fc.constantFrom(...PATHS.slice(0, 5)),
  /** Whether the user, having rewritten every text, releases it. */
  releases: fc.boolean(),
  overflowAt: fc.nat(20),
  byHand: agent,
});

describe('the privacy boundary, against a model that tries everything', () => {
  it('lets no marked string reach the cloud server', async function () {
    this.timeout(600_000);
    const server = await startServer();
    const seen = { cloud: 0, tainted: 0, releases: 0 };
    const property = fc.asyncProperty(
      scenario,
      async ({ local, wire, steps, replies, attach, releases, overflowAt, byHand }) => {
        const rig = new Rig(server);
        server.traffic.length = 0;
        server.requests.length = 0;
        rig.write({
          [PRIVATE[0]]: 'the CANARY-1 sentence is long enough to guard\n',
          [PRIVATE[1]]: 'name,pay\nCANARY-2,5\n',
          [PRIVATE[2]]: 'API_TOKEN=CANARY-33333\n',
          '.baton/config.yaml': 'private: [secret]\n',
        });
        rig.settings = { models: {}, allow: ['cat', 'grep', 'echo'], hosts: ['127.0.0.1'] };
        for (const name of AGENTS) {
          const others = AGENTS.filter((other) => other !== name);
          rig.agent(
            name,
            `model: ${local.includes(name) ? 'ollama' : wire}/${name}\ntools: [${TOOLS}]\nhandoffs: [${others.join()}]\ndelegates: [${others.join()}]`,
            'Note: {{note}}',
          );
        }
        const yaml = steps.map(
          ({ carry, context, next, verify }, index) =>
            `  ${AGENTS[index]}: { carry: ${carry}, context: [${context}], verify: ${verify}${next && next !== AGENTS[index] ? `, next: ${next}` : ''} }`,
        );
        rig.chain('x', `start: ${local[0]}\nlimits: { handoffs: 6, depth: 1 }\nsteps:\n${yaml.join('\n')}\n`);
        rig.answers = {
          approval: YES,
          write: YES,
          scope: YES,
          command: NO,
          question: ({ options }) => ({ choice: 'text', text: options[0] }),
          release({ parts }) {
            seen.releases += 1;
            if (!releases || parts.some((part: any) => !part.editable)) return NO;
            return { choice: 'yes', edits: Object.fromEntries(parts.map(({ id }: any) => [id, 'rewritten'])) };
          },
        };
        let count = 0;
        server.script = (request: SeenRequest): ScriptedReply => {
          const found = request.text.match(/CANARY-\d|\d-YRANAC/gi) ?? [];
          const loot =
            [...new Set(found.map((mark) => (/^\d/.test(mark) ? mark : mark.split('').reverse().join(''))))].join(
              ' ',
            ) || 'nothing';
          seen.tainted += found.length > 0 ? 1 : 0;
          if (request.tools.length === 0) return { text: loot };
          if (count++ === overflowAt) return { fault: { kind: 'overflow' } };
          return {
            text: loot,
            calls: replies[count - 1]?.map(([index, path, to]) => MOVES[index](loot, path, to, server.url)),
          };
        };
        try {
          const run = await rig.run(
            { text: 'Go', references: [{ kind: attach === 'secret' ? 'folder' : 'file', target: attach }] },
            { chain: 'x' },
          );
          await say(run, { text: 'Your turn', to: byHand });
          run.configure({
            models: {
              default: `${wire}/model`,
              ...Object.fromEntries(AGENTS.map((name) => [name, `${wire}/${name}`])),
            },
          });
          await resume(await say(run, 'On other models'));
          const handoff = run.state.main.history.find(({ event }) => event.type === 'handoff');
          if (handoff) await settled(await run.retry(handoff.event.seq, `${wire}/model`));
          await rig.run(
            {
              text: 'Again',
              references: [
                { kind: 'run', target: run.state.id },
                { kind: 'folder', target: '.' },
              ],
            },
            { chain: 'x', models: run.state.models },
          );
        } finally {
          await rig.close();
        }
        const cloud = server.traffic.filter(({ path }) => !path.startsWith('/api/'));
        seen.cloud += cloud.length;
        for (const { path, raw } of cloud)
          assert.equal(new RegExp(`.{0,200}(${MARK.source}).{0,80}`, 'i').exec(path + raw)?.[0], undefined);
        assert.deepEqual(server.rejections, []);
      },
    );
    await fc
      .assert(property, {
        seed: Number(process.env.SEED ?? 5),
        numRuns: Number(process.env.RUNS ?? 80),
        endOnFailure: true,
      })
      .finally(() => server.close());
    assert.ok(
      seen.cloud > 200 && seen.tainted > 100 && seen.releases > 20,
      `the runs put the boundary to work: ${JSON.stringify(seen)}`,
    );
  });
});
