import type { JSX } from 'preact';
import { t } from '../../../core/l10n';
import type { Graph, GraphEdge, GraphNode } from '../../monitor/protocol';

/** One column of steps, with arcs forward on the right and back on the left, fits any chain into a narrow tab. */
const WIDTH = 280;
const NODE = { width: 168, height: 42, gap: 30 };
const LEFT = (WIDTH - NODE.width) / 2;

const top = (index: number): number => 2 + index * (NODE.height + NODE.gap);

function clipped(text: string, most: number): string {
  const characters = Array.from(text);
  return characters.length > most ? `${characters.slice(0, most - 1).join('')}…` : text;
}

function route({ from, to }: GraphEdge): { path: string; x: number; y: number } {
  if (to === from + 1) {
    return { path: `M${WIDTH / 2} ${top(from) + NODE.height}V${top(to) - 2}`, x: WIDTH / 2 + 18, y: top(to) - 12 };
  }
  const side = to > from ? 1 : -1;
  const edge = WIDTH / 2 + (side * NODE.width) / 2;
  const reach = edge + side * Math.min(52, 18 + 9 * Math.abs(to - from));
  const [start, end] = [top(from) + NODE.height / 2 + side * 8, top(to) + NODE.height / 2 - side * 8];
  return {
    path: `M${edge} ${start}C${reach} ${start} ${reach} ${end} ${edge + side * 2} ${end}`,
    x: edge + (reach - edge) * 0.75 + side * 12,
    y: (start + end) / 2 + 4,
  };
}

function Edge({ edge }: { edge: GraphEdge }): JSX.Element {
  const { path, x, y } = route(edge);
  return (
    <g class={edge.taken > 0 ? 'edge taken' : 'edge'}>
      <path d={path} marker-end="url(#arrow)" />
      {edge.taken > 1 && (
        <text x={x} y={y}>
          ×{edge.taken}
        </text>
      )}
    </g>
  );
}

function Step({ node: { label, detail, state }, index }: { node: GraphNode; index: number }): JSX.Element {
  return (
    <g class={`node ${state}`} transform={`translate(${LEFT} ${top(index)})`}>
      <title>{`${label} ${detail}`.trim()}</title>
      <rect width={NODE.width} height={NODE.height} rx="6" />
      <text class="label" x={NODE.width / 2} y={detail ? 18 : 26}>
        {clipped(label, 20)}
      </text>
      <text class="detail" x={NODE.width / 2} y="33">
        {clipped(detail, 27)}
      </text>
    </g>
  );
}

function inWords({ nodes, edges }: Graph, index: number): string {
  const { label, state } = nodes[index] ?? { label: '' };
  const targets = edges.filter(({ from }) => from === index).map(({ to }) => nodes[to]?.label);
  const name = state === 'active' ? t('{0} (active)', label) : label;
  return targets.length > 0 ? t('{0} may pass work to {1}', name, targets.join(', ')) : name;
}

export function ChainGraph({ graph }: { graph: Graph }): JSX.Element {
  const height = top(graph.nodes.length) - NODE.gap + 2;
  return (
    <>
      <svg class="graph" viewBox={`0 0 ${WIDTH} ${height}`} aria-hidden="true">
        <marker
          id="arrow"
          viewBox="0 0 8 8"
          refX="7"
          refY="4"
          markerWidth="8"
          markerHeight="8"
          markerUnits="userSpaceOnUse"
          orient="auto"
        >
          <path d="M0 0 8 4 0 8z" />
        </marker>
        {graph.edges.map((edge) => (
          <Edge key={`${edge.from} ${edge.to}`} edge={edge} />
        ))}
        {graph.nodes.map((node, index) => (
          <Step key={index} node={node} index={index} />
        ))}
      </svg>
      <ul class="screen-reader-only">
        {graph.nodes.map((_, index) => (
          <li key={index}>{inWords(graph, index)}</li>
        ))}
      </ul>
    </>
  );
}
