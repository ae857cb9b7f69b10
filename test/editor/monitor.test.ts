import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { FrameLocator } from 'playwright-core';
import { type StrictServer, startModelServer } from '../support/model-server';
import { byModel, call, type Script } from '../support/script';
import { describeEditor, type Editor, eventually, startEditor } from './harness';
import { prompts } from './setup-driver';

const AXE = readFileSync(require.resolve('axe-core/axe.min.js'), 'utf8');
const usage = { input: 10_000, output: 1000 };
const FILES = ['a.txt', 'b.txt'];
const MARKUP = '<img src=x> | **bold**';

const UNITS = { ms: 1, s: 1000, min: 60_000 };
const milliseconds = (shown: string) =>
  [...shown.matchAll(/([\d.]+) (ms|s|min)/g)].reduce((sum, [, amount, unit]) => sum + Number(amount) * UNITS[unit], 0);

const leaders = byModel({
  planner: [
    {
      usage,
      calls: [
        call('submit_plan', {
          title: 'Write two notes',
          summary: 'One note each.',
          files: FILES.map((path) => ({ path, action: 'create' })),
          steps: ['Write both.'],
        }),
      ],
    },
  ],
  supervisor: [
    {
      usage,
      calls: [
        call('delegate', { tasks: FILES.map((path) => ({ to: 'worker', brief: `TASK ${path} \`code\` ${MARKUP}` })) }),
      ],
    },
    // Said twice, as the verdict fails for the missing note and goes back once.
    { usage, text: 'One note is written.' },
  ],
});

describeEditor('the monitor', () => {
  let server: StrictServer;
  let editor: Editor;
  let ui: ReturnType<typeof prompts>;
  let monitor: FrameLocator;
  let releaseWorkers: () => void;
  const released = new Promise<void>((resolve) => (releaseWorkers = resolve));

  const script: Script = async (request) => {
    if (request.model !== 'worker') return leaders(request);
    await released;
    if (request.text.includes('TASK b.txt')) return { fault: { kind: 'status', status: 400 } };
    return request.turn === 0
      ? { usage, calls: [call('write_file', { path: 'a.txt', content: 'A' })] }
      : { usage, text: 'Done.' };
  };
  const rows = async (table: string) =>
    (await monitor.locator(`${table} tbody tr`).allInnerTexts()).map((row) =>
      row.split('\t').map((cell) => cell.trim()),
    );
  /** Which agent works longest depends on the machine. Times are shown rounded, so two may tie. */
  async function longestAtWork() {
    const times = (await rows('#run .agents')).map(([agent, , , time]) => ({ agent, ms: milliseconds(time) }));
    const longest = Math.max(...times.map(({ ms }) => ms));
    return times.filter(({ ms }) => ms === longest).map(({ agent }) => agent);
  }
  const lit = () => monitor.locator('.node.active .label').allTextContents();

  before(async () => {
    server = await startModelServer({ script, models: ['planner', 'supervisor', 'worker'], keyless: true });
    editor = await startEditor({
      settings: {
        'baton.endpoints': { lab: server.urls.chat },
        'baton.models': { planner: 'lab/planner', supervisor: 'lab/supervisor', worker: 'lab/worker' },
        'baton.prices': {
          'lab/planner': { input: 10, output: 50 },
          'lab/supervisor': { input: 3, output: 15 },
          'lab/worker': { input: 1, output: 5, cache_read: 0.1 },
        },
      },
    });
    ui = prompts(editor);
    monitor = editor.page.frameLocator('iframe.webview.ready:not([src*="webviewView"])').frameLocator('#active-frame');
  });
  after(async () => {
    releaseWorkers();
    await editor?.close();
    await server.close();
  });

  /** With no run, the monitor says how to begin. */
  async function followTeamRun() {
    await editor.command('Baton: Show monitor');
    await monitor.getByText('Start a run in the chat').waitFor();

    // It follows a team run as it goes, with the active agent lit.
    await editor.command('Baton: Choose chain or agent');
    await editor.pick(/^team/);
    await ui.send('Write two notes');
    await monitor.getByRole('status').filter({ hasText: 'Waiting for you' }).waitFor();
    assert.deepEqual(await lit(), ['planner']);
    await editor.chat().getByRole('button', { name: 'Hand off to supervisor' }).click();
    await eventually(async () => assert.deepEqual(await lit(), ['worker']));
    await eventually(async () =>
      assert.deepEqual(await monitor.locator('.lane .name').allInnerTexts(), ['planner', 'supervisor', 'worker']),
    );
    const worked = monitor.locator('.lane .worked').last();
    const atFirst = await worked.innerText();
    await eventually(async () => assert.notEqual(await worked.innerText(), atFirst));
    await editor.screenshot('monitor-live');
    releaseWorkers();
    await monitor.getByRole('status').filter({ hasText: 'Done' }).waitFor();
  }

  let followed: Promise<void> | undefined;
  /** The run is made once, by whichever test comes first. */
  async function showFinishedRun() {
    await (followed ??= followTeamRun());
    await editor.command('Baton: Show monitor');
    await monitor.getByRole('heading', { name: 'Write two notes' }).waitFor();
  }

  it('says how to begin, and then follows a team run as it goes', showFinishedRun);

  it('lists handoffs and delegations, with a model’s words as text', async () => {
    await showFinishedRun();
    const handoffs = await rows('.handoffs');
    assert.deepEqual(
      handoffs.map(([, from, to, , tokens, , outcome]) => [from, to, outcome.split(':')[0], tokens === '10,000']),
      [
        ['planner', 'supervisor', 'Error', true],
        ['supervisor', 'worker (delegate)', 'Success', true],
        ['supervisor', 'worker (delegate)', 'Error', false],
      ],
    );
    assert.deepEqual([handoffs[0][3], handoffs[1][3]], ['Write two notes', `TASK a.txt code ${MARKUP}`]);
    assert.deepEqual(await monitor.locator('.handoffs code').allInnerTexts(), ['code', 'code']);
  });

  it('shows costs that match a sum by hand, and the bottleneck', async () => {
    await showFinishedRun();
    const costs = (await rows('#run .agents')).map(([agent, , cost]) => `${agent} ${cost}`);
    assert.deepEqual(costs, ['planner $0.1500', 'supervisor $0.1350', 'worker $0.0300']);
    await monitor.getByText('most expensive model, lab/planner, the same tokens would have cost $0.9000').waitFor();
    for (const part of ['#run', '#overall']) {
      const figures = monitor.locator(`${part} .headlines dd`);
      await eventually(async () => {
        const [count, rate, , tokens, cost, bottleneck] = await figures.allInnerTexts();
        assert.deepEqual([count, rate, tokens, cost], ['3', '33%', '66,000', '$0.3150']);
        assert.ok((await longestAtWork()).includes(bottleneck), bottleneck);
      });
    }
  });

  it('has no axe-core violation and no sideways scroll, in each theme and at 250 px', async () => {
    await showFinishedRun();
    await monitor.locator('summary').click();
    const frame = (await (await monitor.locator('body').elementHandle())!.ownerFrame())!;
    await frame.evaluate(AXE);
    for (const theme of ['Light Modern', 'Dark High Contrast', 'Light High Contrast', 'Dark Modern']) {
      await editor.command('Preferences: Color Theme');
      await ui.input.fill(theme);
      await editor.pick(theme);
      await monitor.locator(`body[data-vscode-theme-name="${theme}"]`).waitFor();
      for (const width of ['100%', '250px']) {
        const found = await frame.evaluate(async (width) => {
          (window.frameElement as HTMLElement).style.width = width;
          await new Promise(requestAnimationFrame);
          const { violations } = await (window as any).axe.run();
          const { scrollWidth, clientWidth } = document.documentElement;
          return {
            violations: violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`),
            overflow: scrollWidth - clientWidth,
          };
        }, width);
        await editor.screenshot(`monitor-${theme}-${parseInt(width)}`);
        assert.deepEqual(found, { violations: [], overflow: 0 }, `${theme} at ${width}`);
      }
    }
    await frame.evaluate(() => ((window.frameElement as HTMLElement).style.width = '100%'));
  });

  it('exports JSON and Markdown, by keyboard', async () => {
    await showFinishedRun();
    const exported = async (button: string, name: string) => {
      await editor.command('Baton: Show monitor');
      await monitor.getByRole('button', { name: button }).press('Enter');
      await eventually(async () => assert.match(await ui.input.inputValue(), /baton-report/));
      await ui.enter('Export report', join(editor.folder, name));
      await editor.page.getByRole('tab', { name }).waitFor();
      return readFileSync(join(editor.folder, name), 'utf8');
    };
    const slowest = await longestAtWork();
    const report = JSON.parse(await exported('Export JSON', 'report.json'));
    assert.ok(slowest.includes(report.bottleneck), report.bottleneck);
    assert.deepEqual(
      [report.cost, report.handoffs.length, report.dearest, report.overall.runs],
      [0.315, 3, { model: 'lab/planner', cost: 0.9 }, 1],
    );
    assert.match(await exported('Export Markdown', 'report.md'), /\| worker \| lab\/worker \| \$0\.0300 \|/);
  });

  it('opens what was sent at a handoff', async () => {
    await showFinishedRun();
    await monitor.locator('.handoffs button').first().click();
    await editor.page.locator('.monaco-editor').getByText('lab/supervisor').first().waitFor();
  });

  it('comes back after a reload, and reopens an earlier run', async () => {
    await showFinishedRun();
    await editor.reload();
    await monitor.getByRole('heading', { name: 'Write two notes' }).waitFor();
    await editor.command('Baton: New run');
    await monitor.getByText('Start a run in the chat').waitFor();
    await monitor.getByRole('button', { name: 'Write two notes' }).click();
    await monitor.getByRole('heading', { name: 'Write two notes' }).waitFor();
    assert.deepEqual(server.rejections, []);
  });
});
