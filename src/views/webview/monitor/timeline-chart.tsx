import type { JSX } from 'preact';
import { t } from '../../../core/l10n';
import type { Bar, Lane, Timeline } from '../../monitor/protocol';

const ROW = 18;
/** Kinds differ in height too, so that colour alone never tells them apart. */
const HEIGHTS: Record<Bar['kind'], number> = { model: 14, tools: 8, delegates: 2, user: 14 };

const percent = (fraction: number): string => `${(fraction * 100).toFixed(2)}%`;

function BarShape({ bar: { kind, row, from, to, label } }: { bar: Bar }): JSX.Element {
  const height = HEIGHTS[kind];
  const y = row * ROW + (ROW - height) / 2;
  return (
    <rect class={kind} x={percent(from)} width={percent(Math.max(to - from, 0.002))} y={y} height={height}>
      <title>{label}</title>
    </rect>
  );
}

function LaneRow({ lane, breaks }: { lane: Lane; breaks: number[] }): JSX.Element {
  return (
    <li class="lane">
      <span class="name">{lane.agent}</span>
      <span class="worked muted">{lane.worked}</span>
      <svg role="img" aria-label={lane.summary} width="100%" height={lane.rows * ROW}>
        {breaks.map((at) => (
          <line key={at} class="break" x1={percent(at)} x2={percent(at)} y1="0" y2="100%" />
        ))}
        {lane.bars.map((bar, index) => (
          <BarShape key={index} bar={bar} />
        ))}
      </svg>
    </li>
  );
}

export function TimelineChart({ timeline: { lanes, breaks, start, end } }: { timeline: Timeline }): JSX.Element {
  if (lanes.length === 0) return <p class="muted">{t('No agent has worked yet.')}</p>;
  const legend: [Bar['kind'], string][] = [
    ['model', t('Model')],
    ['tools', t('Tools and checks')],
    ['delegates', t('Waiting for delegates')],
    ['user', t('Waiting for you')],
  ];
  return (
    <>
      <ul class="lanes">
        {lanes.map((lane) => (
          <LaneRow key={lane.agent} lane={lane} breaks={breaks} />
        ))}
      </ul>
      <p class="axis muted">
        <span>{start}</span> <span>{end}</span>
      </p>
      <ul class="legend muted" aria-hidden="true">
        {legend.map(([kind, label]) => (
          <li key={kind}>
            <svg width="16" height={ROW}>
              <BarShape bar={{ kind, label, row: 0, from: 0.05, to: 0.95 }} />
            </svg>
            {label}
          </li>
        ))}
        {breaks.length > 0 && (
          <li>
            <svg width="6" height={ROW}>
              <line class="break" x1="3" x2="3" y1="0" y2="100%" />
            </svg>
            {t('Idle time, shortened')}
          </li>
        )}
      </ul>
    </>
  );
}
