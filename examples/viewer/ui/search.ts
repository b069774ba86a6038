// A search box above a virtual list.
import { el, fill, onKeys } from './dom.js';
import { formatCount } from './numbers.js';
import { VirtualList } from './virtual-list.js';

/** A test for text that holds every word of `query`, in any case. */
export function matcher(query: string): (text: string) => boolean {
  const words = query.toLowerCase().split(' ').filter(Boolean);
  return (text) => {
    const lower = text.toLowerCase();
    return words.every((word) => lower.includes(word));
  };
}

/** `search` updates the list for a query and returns how many of the `total` items match. */
export function searchBox(noun: string, total: number, list: VirtualList, search: (query: string) => number) {
  const label = `Search ${noun}`;
  const input = el('input', { type: 'search', 'aria-label': label, placeholder: label, spellcheck: 'false' });
  const count = el('span', { class: 'note', role: 'status' }, formatCount(total));
  input.addEventListener('input', () => {
    const found = search(input.value);
    fill(count, input.value && `${formatCount(found)} of `, formatCount(total));
    list.moveTo(0);
  });
  onKeys(input, { ArrowDown: () => list.element.focus(), Enter: () => list.choose(list.active) });
  return el('div', 'search-list', el('div', 'row search', input, count), list.element);
}

export interface SearchListOptions {
  readonly noun: string;
  readonly length: number;
  /** The indices of the items that match, in the order to show them. */
  find(query: string): number[];
  row(index: number): HTMLElement;
  onChoose?(index: number): void;
}

/** The indices below `length` that pass `test`. */
export function indicesWhere(length: number, test: (index: number) => boolean): number[] {
  const indices = [];
  for (let index = 0; index < length; index++) if (test(index)) indices.push(index);
  return indices;
}

/** A `find` that looks for the query's words in each item's text. */
export function findInText(length: number, text: (index: number) => string): SearchListOptions['find'] {
  return (query) => {
    const matches = matcher(query);
    return indicesWhere(length, (index) => matches(text(index)));
  };
}

export function searchList({ noun, length, find, row, onChoose }: SearchListOptions): HTMLElement {
  let found: number[] | undefined;
  const item = (position: number) => found?.[position] ?? position;
  const list = new VirtualList({
    label: noun,
    role: 'listbox',
    row: (position) => row(item(position)),
    onChoose: (position) => onChoose?.(item(position)),
  });
  list.update(length);
  return searchBox(noun, length, list, (query) => {
    found = query ? find(query) : undefined;
    list.update(found?.length ?? length);
    return found?.length ?? length;
  });
}
