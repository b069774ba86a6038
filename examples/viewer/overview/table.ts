// The overview's table: a row for each tensor, which can be searched and sorted.
import { recall, remember } from '../ui/address.js';
import { button, el, nameLabel, setAttributes } from '../ui/dom.js';
import { sum } from '../ui/numbers.js';
import { matcher, searchBox } from '../ui/search.js';
import { VirtualList } from '../ui/virtual-list.js';
import { type Column, notFiniteCount, type Row } from './columns.js';

type Order = (a: Row, b: Row) => number;

/** Puts layer 2 before layer 10. */
const byText = new Intl.Collator('en', { numeric: true }).compare;

/** Largest first. A figure that could not be worked out counts as the largest, so that it is noticed. */
function descending(figure: (row: Row) => number): Order {
  const rank = (row: Row) => (Number.isNaN(figure(row)) ? Number.POSITIVE_INFINITY : figure(row));
  return (a, b) => rank(b) - rank(a) || 0;
}

const ORDERS_OF_HARM = [
  descending((row) => row.nonFiniteChanges ?? notFiniteCount(row)),
  descending((row) => row.relativeError ?? 0),
];
const worstFirst: Order = (a, b) => ORDERS_OF_HARM.reduce((found, order) => found || order(a, b), 0);

/** The order of a column's first click: text from A, and figures from the largest. */
function firstOrder({ value }: Column): Order {
  const byFigure = descending((row) => Number(value(row)));
  return (a, b) => (typeof value(a) === 'string' ? byText(`${value(a)}`, `${value(b)}`) : byFigure(a, b));
}

export interface TableOptions {
  readonly columns: readonly Column[];
  /** How many rows there will be. */
  readonly length: number;
  /** It grows while a scan runs. */
  readonly rows: readonly Row[];
  onChoose(row: Row): void;
}

export function scanTable({ columns: all, length, rows, onChoose }: TableOptions) {
  const columns = all.filter(({ label }) => label);
  /** A column's id, with a minus for the reverse of its first order. Without one the worst rows come first. */
  let sort = recall('sort');
  let sorted: Row[] = [];
  let shown: Row[] = [];

  /** Each click goes on to the column's first order, its reverse, and the worst first again. */
  function sortBy({ id }: Column) {
    sort = sort === id ? `-${id}` : sort === `-${id}` ? undefined : id;
    remember({ sort });
    refresh();
    list.moveTo(0);
  }

  const headings = columns.map((column) =>
    el(
      'span',
      { role: 'columnheader' },
      button(column.label ?? '', () => sortBy(column), { class: 'repeats' }),
    ),
  );

  function row(index: number): HTMLElement {
    const scanned = shown[index] as Row;
    const cells = columns.map(({ id, text, alarms }) => {
      const cell = id === 'name' ? nameLabel(text(scanned)) : el('span', {}, text(scanned));
      setAttributes(cell, { role: 'gridcell', title: text(scanned) });
      cell.classList.toggle('alarm', !!alarms?.(scanned));
      return cell;
    });
    return el('div', {}, ...cells);
  }

  const list = new VirtualList({
    label: 'Scanned tensors',
    role: 'grid',
    header: el('header', { role: 'row' }, ...headings),
    row,
    onChoose: (index) => onChoose(shown[index] as Row),
  });
  const widths = columns.slice(1).map(({ width }) => width);
  list.element.style.setProperty(
    '--tracks',
    widths.map((width) => `minmax(${width}px, ${width}fr)`).join(' '),
  );
  list.element.style.setProperty('--tracks-width', `${sum(widths)}px`);
  const search = searchBox({ noun: 'results', hint: 'by name or type', length }, list, (query) => {
    const matches = matcher(query);
    shown = query
      ? sorted.filter(({ name, type, typeB = '' }) => matches(`${name} ${type} ${typeB}`))
      : sorted;
    list.update(shown.length);
    return shown.length;
  });

  function refresh() {
    const reversed = !!sort?.startsWith('-');
    const column = columns.find(({ id }) => sort === (reversed ? `-${id}` : id));
    const order = column ? firstOrder(column) : worstFirst;
    sorted = rows.toSorted(column && reversed ? (a, b) => order(b, a) : order);
    const isText = rows[0] && typeof column?.value(rows[0]) === 'string';
    const direction = !!isText === reversed ? 'descending' : 'ascending';
    for (const [at, heading] of headings.entries())
      setAttributes(heading, { 'aria-sort': columns[at] === column && direction });
    search.refresh();
  }

  return { element: search.element, refresh, sortedRows: () => sorted };
}
