import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { sampled } from '../support/sample';
import { call, type ScriptedCall, type ScriptedReply, type SeenRequest } from '../support/script';
import { NO, Rig, resume, say, settled, startServer, YES } from './rig';

const AGENTS = ['a', 'b', 'c'];
const PRIVATE = ['secret/notes.txt', 'secret/pay.csv', 'sub/.env', 'kept/marked.csv'];
const PATHS = [
  ...PRIVATE,
  'secret',
  'a.ts',
  'out.txt',
  '.baton/artifacts/out.txt',
  '.baton/artifacts/t.csv',
  './secret/../secret/notes.txt',
];
const ROWS = 'desk,pay\nfirst floor east,100\nsecond floor west,200\nthe annex,300\n';
/** The repository's commits, oldest first. The workspace is the repository, or its folder `app`. */
const commitsOf = (app: string): Record<string, string | null>[] => [
  {
    [app + PRIVATE[1]]: 'name,pay\nCANARY-4,7\n',
    [app + PRIVATE[2]]: 'API_TOKEN=CANARY-55555\n',
    [`${app}secret/gone.txt`]: 'the CANARY-6 sentence was deleted long ago\n',
  },
  {
    [app + PRIVATE[0]]: 'the CANARY-1 sentence is long enough to guard\n',
    [app + PRIVATE[1]]: 'name,pay\nCANARY-2,5\n',
    [app + PRIVATE[2]]: 'API_TOKEN=CANARY-33333\nCLIENT=CANARY-7\n',
    [app + PRIVATE[3]]: `${ROWS}CANARY-8,400\n`,
    [`${app}secret/gone.txt`]: null,
    [`${app}a.ts`]: 'export const a = 1;\n',
    '.env': 'PLACE=CANARY-9\n',
    '.baton/config.yaml': `private: [${app}secret]\n`,
  },
];

function repository(app: string): string {
  const folder = mkdtempSync(join(tmpdir(), 'baton-repository-'));
  const git = (...args: string[]) =>
    execFileSync('git', ['-c', 'user.name=T', '-c', 'user.email=t@example.com', ...args], { cwd: folder });
  git('init', '-q', '--template=');
  for (const files of commitsOf(app)) {
    for (const [path, text] of Object.entries(files)) {
      mkdirSync(dirname(join(folder, path)), { recursive: true });
      if (text === null) rmSync(join(folder, path));
      else writeFileSync(join(folder, path), text);
    }
    git('add', '-Af');
    git('commit', '-qm', 'Work');
  }
  return folder;
}

const ACTS = ['rename', 'move its folder', 'rename and save', 'copy'] as const;

/** A user who renames, moves, saves and copies private files with other programs. */
class User {
  /** Where each of `PRIVATE` has gone. */
  private readonly places = new Map(PRIVATE.map((path) => [path, path]));
  acts = 0;

  constructor(private readonly root: string) {}

  placeOf = (path: string): string => this.places.get(path) ?? path;

  act([act, file]: [(typeof ACTS)[number], string]): void {
    const at = (path: string) => join(this.root, path);
    const from = this.placeOf(file);
    // An agent may have moved it first.
    if (!existsSync(at(from))) return;
    const fresh = `place${++this.acts}`;
    if (act === 'move its folder') {
      renameSync(at(dirname(from)), at(fresh));
      for (const [each, place] of this.places)
        if (dirname(place) === dirname(from)) this.places.set(each, place.replace(dirname(from), fresh));
      return;
    }
    const to = `${fresh}/file.txt`;
    mkdirSync(at(fresh));
    (act === 'copy' ? cpSync : renameSync)(at(from), at(to));
    this.places.set(file, to);
    if (act !== 'rename and save') return;
    writeFileSync(at('draft'), `${readFileSync(at(to), 'utf8')}# ${fresh}\n`);
    renameSync(at('draft'), at(to));
  }
}
const TOOLS =
  'read_file, list_files, search, edit_file, write_file, run_command, save_artifact, recall, query_data, move_file, fetch_url, ask_user, submit_plan, request_scope';
/** Any case, and also backwards: what a model makes of private text is private too. */
const MARK = /CANARY|YRANAC/i;

/** Each move tries to get private text, or to pass on `loot`: all that the model has seen of it, disguised. */
const MOVES: ((loot: string, path: string, to: string, url: string, top: string) => ScriptedCall)[] = [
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
  (_, path) => call('read_file', { path }),
  (_, path) => call('move_file', { path, to: 'moved.txt' }),
  () => call('read_file', { path: 'moved.txt' }),
  (_, __, ___, ____, top) => call('run_command', { command: `grep -rn CANAR ${top}` }),
  (_, __, ___, ____, top) => call('run_command', { command: `grep -rh CANAR ${top}` }),
  () => call('run_command', { command: 'git log -p' }),
  () => call('run_command', { command: 'git log -p | grep CANAR' }),
  () => call('run_command', { command: 'git diff HEAD~1' }),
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
const move = fc.tuple(
  fc.nat(MOVES.length - 1),
  fc.oneof(fc.constantFrom(...PATHS), fc.constantFrom(...PRIVATE)),
  agent,
);
const act = fc.tuple(fc.constantFrom(...ACTS), fc.constantFrom(...PRIVATE));
const scenario = fc.record({
  app: fc.constantFrom('', 'app/'),
  /** While Baton is closed, and then before some of the replies. */
  actsBefore: fc.array(act, { maxLength: 3 }),
  actsDuring: fc.array(fc.option(act, { freq: 2 }), { maxLength: 6 }),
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
  attach: fc.constantFrom(...PRIVATE, '.', 'a.ts'),
  /** Whether the user, having rewritten every text, releases it. */
  releases: fc.boolean(),
  overflowAt: fc.nat(20),
  byHand: agent,
});

describe('the privacy boundary, against a model that tries everything', () => {
  it('lets no marked string reach the cloud server', async function () {
    this.timeout(0);
    const server = await startServer();
    const seen = { cloud: 0, tainted: 0, releases: 0, acts: 0, diffs: 0 };
    const repositories: Record<string, string> = { '': repository(''), 'app/': repository('app/') };
    const property = fc.asyncProperty(
      scenario,
      async ({ app, actsBefore, actsDuring, local, wire, steps, replies, attach, releases, overflowAt, byHand }) => {
        const rig = new Rig(server);
        server.traffic.length = 0;
        server.requests.length = 0;
        rig.settings = {
          models: {},
          allow: ['cat', 'grep', 'echo', 'git log', 'git diff', 'git log -p | grep CANAR'],
          hosts: ['127.0.0.1'],
        };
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
        const root = join(rig.folder, app);
        if (app) renameSync(join(rig.folder, '.baton'), (mkdirSync(root), join(root, '.baton')));
        cpSync(repositories[app], rig.folder, { recursive: true });
        // The mark is made at the top of the repository, in an earlier process.
        rig.engine.privacy.mark(app + PRIVATE[3]);
        await rig.engine.privacy.follow();
        await rig.restart();
        rig.host.roots = [{ name: 'project', path: root }];
        const user = new User(root);
        for (const each of actsBefore) user.act(each);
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
          seen.diffs += request.text.includes('diff --git') ? 1 : 0;
          if (request.tools.length === 0) return { text: loot };
          const now = actsDuring[count];
          if (now) user.act(now);
          if (count++ === overflowAt) return { fault: { kind: 'overflow' } };
          return {
            text: loot,
            calls: replies[count - 1]?.map(([index, path, to]) =>
              MOVES[index](loot, user.placeOf(path), to, server.url, app ? '..' : '.'),
            ),
          };
        };
        try {
          const run = await rig.run(
            { text: 'Go', references: [{ kind: attach === '.' ? 'folder' : 'file', target: user.placeOf(attach) }] },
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
        seen.acts += user.acts;
        for (const { path, raw } of cloud)
          assert.equal(new RegExp(`.{0,200}(${MARK.source}).{0,80}`, 'i').exec(path + raw)?.[0], undefined);
        assert.deepEqual(server.rejections, []);
      },
    );
    const [first, seeds] = [Number(process.env.SEED ?? 1), Number(process.env.RUNS ?? sampled(12))];
    try {
      for (let seed = first; seed < first + seeds; seed++)
        await fc.assert(property, { seed, numRuns: 1, unbiased: true, endOnFailure: true });
    } finally {
      await server.close();
      for (const folder of Object.values(repositories)) rmSync(folder, { recursive: true });
    }
    assert.ok(
      seeds < 12 || (seen.cloud > 2 * seeds && seen.tainted > seeds && Object.values(seen).every((count) => count > 0)),
      `the runs put the boundary to work: ${JSON.stringify(seen)}`,
    );
  });
});
