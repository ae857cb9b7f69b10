import '../shared/base.css';
import './monitor.css';
import { type JSX, render } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { t } from '../../../core/l10n';
import type { Excerpt, HostMessage, OverallView, PageMessage, RunView } from '../../monitor/protocol';
import { startPage } from '../shared/boot';
import { Icon } from '../shared/icon';
import { ChainGraph } from './chain-graph';
import { DataTable, Headlines, WithCode } from './figures';
import { TimelineChart } from './timeline-chart';

const api = startPage<PageMessage, { scrollY: number }>();

const OUTCOME_ICONS = {
  success: <Icon name="pass" tone="good" />,
  error: <Icon name="error" tone="bad" />,
  stopped: <Icon name="debug-stop" />,
  pending: <Icon name="ellipsis" />,
};

/** A call's time opens the call as it was sent. */
function sentLink(run: string, seq: number | undefined, text: string): JSX.Element | string {
  if (seq === undefined) return text;
  return (
    <button
      type="button"
      class="link"
      title={t('Show what was sent')}
      aria-label={t('Show what was sent at {0}', text)}
      onClick={() => api.postMessage({ type: 'showSent', run, seq })}
    >
      {text}
    </button>
  );
}

function Shortened({ table }: { table: Excerpt }): JSX.Element | null {
  if (table.total === table.rows.length) return null;
  return (
    <p class="muted">{t('These are the last {0} of {1}. An export holds them all.', table.rows.length, table.total)}</p>
  );
}

function Handoffs({ run: { id, handoffs } }: { run: RunView }): JSX.Element {
  if (handoffs.total === 0) return <p class="muted">{t('No agent has passed work on yet.')}</p>;
  const cell = (text: string, row: number, column: number): JSX.Element | string => {
    if (column === 0) return sentLink(id, handoffs.requests[row], text);
    if (column < handoffs.header.length - 1) return <WithCode text={text} />;
    return (
      <span class="outcome">
        {OUTCOME_ICONS[handoffs.outcomes[row] ?? 'pending']}
        <span>
          <WithCode text={text} />
        </span>
      </span>
    );
  };
  return (
    <>
      <DataTable name="handoffs" label={t('Handoffs')} table={handoffs} cell={cell} />
      <Shortened table={handoffs} />
    </>
  );
}

function Calls({ run: { id, calls } }: { run: RunView }): JSX.Element {
  const [open, setOpen] = useState(false);
  const cell = (text: string, row: number, column: number): JSX.Element | string =>
    column === 0 ? sentLink(id, calls.requests[row], text) : text;
  return (
    <details onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{t('Model calls ({0})', calls.total)}</summary>
      {open && <DataTable name="calls" label={t('Model calls')} table={calls} cell={cell} />}
      {open && <Shortened table={calls} />}
    </details>
  );
}

function RunSections({ run }: { run: RunView }): JSX.Element {
  const exporter = (format: 'json' | 'md', label: string): JSX.Element => (
    <button type="button" onClick={() => api.postMessage({ type: 'export', run: run.id, format })}>
      <Icon name={format === 'json' ? 'json' : 'markdown'} />
      {label}
    </button>
  );
  return (
    <div id="run">
      <header>
        <div>
          <h1>
            <WithCode text={run.title} />
          </h1>
          <p class="muted">
            <strong role="status">{run.status}</strong> · {run.facts.join(' · ')}
          </p>
        </div>
        <div class="actions">
          {exporter('md', t('Export Markdown'))}
          {exporter('json', t('Export JSON'))}
        </div>
      </header>
      <Headlines pairs={run.headlines} />
      {run.mostExpensive && <p class="muted">{run.mostExpensive}</p>}
      <div class="pictures">
        <section class="timeline">
          <h2>{t('Timeline')}</h2>
          <TimelineChart timeline={run.timeline} />
        </section>
        <section class="chain">
          <h2>{t('Chain')}</h2>
          <ChainGraph graph={run.graph} />
        </section>
      </div>
      {run.attempts.rows.length > 0 && (
        <>
          <h2>{t('Attempts')}</h2>
          <DataTable name="attempts" label={t('Attempts')} table={run.attempts} />
        </>
      )}
      <h2>{t('Handoffs')}</h2>
      <Handoffs run={run} />
      <h2>{t('Agents')}</h2>
      <DataTable name="agents" label={t('Agents')} table={run.agents} />
      {run.calls.total > 0 && <Calls run={run} />}
    </div>
  );
}

function Overall({ overall: { runs, headlines, agents, recent } }: { overall: OverallView }): JSX.Element {
  const open = (run: string | undefined): void => {
    if (run === undefined) return;
    api.postMessage({ type: 'open', run });
    scrollTo(0, 0);
  };
  const cell = (text: string, row: number, column: number): JSX.Element | string =>
    column > 0 ? (
      text
    ) : (
      <button type="button" class="link" onClick={() => open(recent.ids[row])}>
        <WithCode text={text} />
      </button>
    );
  return (
    <section id="overall">
      <h2>{t('All runs ({0})', runs)}</h2>
      <Headlines pairs={headlines} />
      <DataTable name="agents" label={t('Agents across runs')} table={agents} />
      <h3>{t('Recent runs')}</h3>
      <DataTable name="recent" label={t('Recent runs')} table={recent} cell={cell} />
    </section>
  );
}

function Monitor(): JSX.Element {
  const [shown, setShown] = useState<{ run?: RunView; problem?: string }>();
  const [overall, setOverall] = useState<OverallView>();
  useEffect(() => {
    addEventListener('message', ({ data }: MessageEvent<HostMessage>) => {
      if (data.type === 'overall') setOverall(data.overall);
      else if (data.type === 'run') setShown({ run: data.run });
      else setShown((before) => ({ ...before, problem: data.message }));
    });
    api.postMessage({ type: 'ready' });
  }, []);

  // VS Code discards the page while its tab is hidden, so the scroll position is restored once all of it is drawn.
  const whole = overall !== undefined;
  useEffect(() => {
    if (!whole) return;
    scrollTo(0, api.getState()?.scrollY ?? 0);
    const keepPlace = (): void => api.setState({ scrollY });
    keepPlace();
    addEventListener('scroll', keepPlace);
  }, [whole]);

  return (
    <main aria-busy={!shown}>
      {shown?.run ? <RunSections key={shown.run.id} run={shown.run} /> : <h1>{t('Baton monitor')}</h1>}
      {shown?.problem && (
        <p class="bad" role="alert">
          {shown.problem}
        </p>
      )}
      {shown && !shown.run && !shown.problem && (
        <p class="muted">{t('Start a run in the chat, or open one, to see its timeline, handoffs and costs.')}</p>
      )}
      {overall && overall.runs > 0 && <Overall overall={overall} />}
    </main>
  );
}

render(<Monitor />, document.getElementById('root') ?? document.body);
