// A bar for each layer, as tall as the largest figure among its tensors.
import { type Bar, barChart } from '../ui/bar-chart.js';
import { button, el, fill, note } from '../ui/dom.js';
import { formatValue } from '../ui/numbers.js';
import { select } from '../ui/select.js';
import { notFiniteCount, type Row, zeroShare } from './columns.js';

/** Neighbouring layers share a bar in a model with more. */
const MOST_BARS = 128;
const MOST_KINDS = 200;

type Measures = Record<string, { label: string; of(row: Row): number | undefined }>;

const OWN: Measures = {
  std: { label: 'Standard deviation', of: (row) => row.std },
  extreme: { label: 'Largest magnitude', of: (row) => Math.max(-row.min, row.max) },
  zeros: { label: 'Share of zeros', of: zeroShare },
  notFinite: { label: 'NaNs and infinities', of: notFiniteCount },
  bits: { label: 'Bits a value', of: (row) => row.bits },
};
const COMPARED: Measures = {
  relativeError: { label: 'Relative error', of: (row) => row.relativeError },
  cosine: { label: '1 − cosine', of: ({ cosine = 1 }) => Math.max(1 - cosine, 0) },
  maxError: { label: 'Largest error', of: (row) => row.maxError },
  ...OWN,
};

/** What a tensor has in common with its like in other layers: `blk.3.attn_q.weight` is `blk.*.attn_q.weight`. */
const kindOf = (name: string) => name.replace(/(?<=^|[./_])\d+(?=[./_])/g, '*');

interface Group {
  readonly layers: readonly number[];
  readonly rows: readonly Row[];
}

function groupByLayer(rows: readonly Row[]): Group[] {
  const byLayer = new Map<number, Row[]>();
  for (const row of rows)
    if (row.layer !== undefined && !byLayer.get(row.layer)?.push(row)) byLayer.set(row.layer, [row]);
  const numbers = [...byLayer.keys()].sort((a, b) => a - b);
  const each = Math.ceil(numbers.length / MOST_BARS) || 1;
  return Array.from({ length: Math.ceil(numbers.length / each) }, (_, index) => {
    const layers = numbers.slice(index * each, (index + 1) * each);
    return { layers, rows: layers.flatMap((layer) => byLayer.get(layer) ?? []) };
  });
}

const layersOf = ({ layers }: Group) =>
  layers.length > 1 ? `Layers ${layers[0]}–${layers.at(-1)}` : `Layer ${layers[0]}`;

export interface ChartOptions {
  readonly compared: boolean;
  /** Of all the model's tensors. */
  readonly names: readonly string[];
  /** It grows while a scan runs. */
  readonly rows: readonly Row[];
  onChoose(row: Row): void;
}

export function layerChart({ compared, names, rows, onChoose }: ChartOptions) {
  const measures = compared ? COMPARED : OWN;
  const labels = Object.fromEntries(Object.entries(measures).map(([id, { label }]) => [id, label]));
  const kinds = [...new Set(names.map(kindOf))].filter((kind) => kind.includes('*')).slice(0, MOST_KINDS);
  const measure = select('chart', 'Figure to chart', labels, refresh);
  const options = { '': 'all tensors (highest)', ...Object.fromEntries(kinds.map((text) => [text, text])) };
  const kind = select('kind', 'Tensors to chart', options, refresh);
  const plot = el('div');
  const controls = el('div', 'row', el('h3', {}, 'By layer'), measure, note('of'), kind);
  const element = el('section', { class: 'by-layer', 'aria-label': 'By layer' }, controls, plot);

  function refresh() {
    const figure = (row: Row) => measures[measure.value]?.of(row) || 0;
    const groups = groupByLayer(kind.value ? rows.filter(({ name }) => kindOf(name) === kind.value) : rows);
    const peaks = groups.map((group) => group.rows.reduce((a, b) => (figure(b) > figure(a) ? b : a)));
    const top = Math.max(0, ...peaks.map(figure).filter(Number.isFinite));
    const bars = groups.map((group, at): Bar => {
      const peak = peaks[at] as Row;
      const damaged = group.rows.some((row) => notFiniteCount(row) || row.nonFiniteChanges);
      return {
        height: Math.min(figure(peak) / (top || 1), 1),
        tone: damaged ? 'bad' : 'below',
        describe: () => [
          `${layersOf(group)}: ${formatValue(figure(peak), 4)} in `,
          button(peak.name, () => onChoose(peak), { class: 'link' }),
          damaged && '. It has NaNs or infinities.',
        ],
      };
    });
    const [first, last] = [groups[0], groups.at(-1)];
    element.hidden = !first && !kind.value;
    const scale = `tallest: ${formatValue(top, 4)}`;
    fill(plot, first && last && barChart('Chart by layer', bars, [layersOf(first), scale, layersOf(last)]));
  }

  return { element, refresh };
}
