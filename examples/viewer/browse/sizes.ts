// Where a model's bytes go: by type, by role and by file.
import type { Model, ModelTensor } from 'tensorferry';
import { storedSize } from 'tensorferry/inspect';
import { typeName, valueCount } from '../open/opened.js';
import { type Child, el, note, section } from '../ui/dom.js';
import { counted, formatBytes, formatCompact, formatCount, formatShare, sum } from '../ui/numbers.js';

/** Types past this many share one grey. */
const COLOURS = 6;
const MOST_ROWS = 300;

interface Total {
  readonly name: string;
  tensors: number;
  values: number;
  bytes: number;
}

/** Largest first. */
function totalsBy(model: Model, nameOf: (tensor: ModelTensor) => string): Total[] {
  const totals = new Map<string, Total>();
  for (const tensor of model.tensors.values()) {
    const name = nameOf(tensor);
    const total = totals.get(name) ?? { name, tensors: 0, values: 0, bytes: 0 };
    total.tensors++;
    total.values += valueCount(tensor);
    total.bytes += storedSize(model, tensor);
    totals.set(name, total);
  }
  return [...totals.values()].sort((a, b) => b.bytes - a.bytes);
}

const bytesOf = (totals: Total[]) => sum(totals.map(({ bytes }) => bytes));

function bar(rank: number, share: number): HTMLElement {
  const element = el('span', `bar series-${Math.min(rank, COLOURS)}`);
  element.style.width = `${100 * share}%`;
  return element;
}

export function typeBar(model: Model): Child {
  const totals = totalsBy(model, typeName);
  const all = bytesOf(totals);
  if (!all) return undefined;
  const shown: { name: string; bytes: number }[] = totals.slice(0, COLOURS);
  if (totals.length > COLOURS) shown.push({ name: 'others', bytes: bytesOf(totals.slice(COLOURS)) });
  const key = shown.map(({ name, bytes }, rank) =>
    el('li', `series-${rank}`, `${name} `, el('span', 'note', formatShare(bytes, all))),
  );
  return el(
    'div',
    'types',
    el('div', 'stacked', ...shown.map(({ bytes }, rank) => bar(rank, bytes / all))),
    el('ul', { 'aria-label': 'Size by type' }, ...key),
  );
}

function table(title: string, headings: string[], rows: Child[][]): HTMLElement {
  const head = el('thead', {}, el('tr', {}, ...headings.map((heading) => el('th', {}, heading))));
  const body = rows
    .slice(0, MOST_ROWS)
    .map((cells) => el('tr', {}, ...cells.map((cell) => el('td', {}, cell))));
  const rest = rows.length > MOST_ROWS && note(`And ${counted(rows.length - MOST_ROWS, 'more row')}.`);
  return section(title, el('table', {}, head, el('tbody', {}, ...body)), rest);
}

function totalsTable(kind: string, totals: Total[]): HTMLElement {
  const all = bytesOf(totals);
  const rows = totals.map(({ name, tensors, values, bytes }, rank) => [
    name,
    formatCount(tensors),
    formatCompact(values),
    bytes && values ? ((8 * bytes) / values).toFixed(2) : '–',
    formatBytes(bytes),
    el('div', 'share', el('span', {}, formatShare(bytes, all)), el('div', {}, bar(rank, all && bytes / all))),
  ]);
  return table(
    `By ${kind.toLowerCase()}`,
    [kind, 'Tensors', 'Values', 'Bits a value', 'Size', 'Share'],
    rows,
  );
}

export function sizesView(model: Model): HTMLElement {
  const files = model.files.map(({ name, size }) => [
    name,
    size === undefined ? 'unknown' : formatBytes(size),
  ]);
  return el(
    'div',
    { class: 'sizes', tabindex: 0 },
    model.tensors.size > 0 && totalsTable('Type', totalsBy(model, typeName)),
    model.tensors.size > 0 &&
      totalsTable(
        'Role',
        totalsBy(model, ({ role }) => role),
      ),
    table('By file', ['File', 'Size'], files),
  );
}
