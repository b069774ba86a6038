// A search box above a virtual list.
import { type Key, recall, remember } from './address.js';
import { type Child, el, fill, note, onKeys, setAttributes } from './dom.js';
import { formatCount } from './numbers.js';
import { textBox } from './text-form.js';
import { VirtualList } from './virtual-list.js';

/** A test for text that holds every word of `query`, in any case. */
export function matcher(query: string): (text: string) => boolean {
  const words = query.toLowerCase().split(' ').filter(Boolean);
  return (text) => {
    const lower = text.toLowerCase();
    return words.every((word) => lower.includes(word));
  };
}

export interface SearchOptions {
  /** What the items are, in the plural. It names the query in the address too. */
  readonly noun: string;
  /** What they can be searched by. */
  readonly hint?: string;
  readonly length: number;
}

/** `search` updates the list for a query and returns how many items match. The address keeps the query. */
export function searchBox(
  { noun, hint, length }: SearchOptions,
  list: VirtualList,
  search: (query: string) => number,
) {
  const key = `find-${noun}` as const;
  const label = hint ? `Search ${noun} ${hint}` : `Search ${noun}`;
  const input = Object.assign(textBox(label, label), { type: 'search', value: recall(key) ?? '' });
  const count = el('span', { class: 'note', role: 'status' }, formatCount(length));
  /** Searches again, for when the items have changed. */
  function refresh() {
    const found = search(input.value);
    fill(count, input.value && `${formatCount(found)} of `, formatCount(length));
  }
  input.addEventListener('input', () => {
    remember({ [key]: input.value });
    refresh();
    list.moveTo(0);
  });
  if (input.value) refresh();
  onKeys(input, { ArrowDown: () => list.element.focus(), Enter: () => list.choose(list.active) });
  return { element: el('div', 'search-list', el('div', 'row search', input, count), list.element), refresh };
}

export interface SearchListOptions extends SearchOptions {
  /** The indices of the items that match, in the order to show them. */
  find(query: string): number[];
  row(index: number): HTMLElement;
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

interface Selection {
  /** The index of the chosen item, or -1. */
  index: number;
  onChange(): void;
}

export function searchList(options: SearchListOptions, selection?: Selection): HTMLElement {
  const { noun, length, find, row } = options;
  let found: number[] | undefined;
  const item = (position: number) => found?.[position] ?? position;
  const list = new VirtualList({
    label: noun,
    role: 'listbox',
    row(position) {
      const element = row(item(position));
      setAttributes(element, { 'aria-selected': item(position) === selection?.index && 'true' });
      return element;
    },
    onChoose(position) {
      if (!selection) return;
      selection.index = item(position);
      selection.onChange();
      list.update(found?.length ?? length);
    },
  });
  list.update(length);
  const { element } = searchBox(options, list, (query) => {
    found = query ? find(query) : undefined;
    list.update(found?.length ?? length);
    return found?.length ?? length;
  });
  if (selection) list.moveTo(found?.indexOf(selection.index) ?? selection.index);
  return element;
}

export interface DetailOptions {
  /** Where the address keeps the name of the chosen item. */
  readonly key: Key;
  nameOf(index: number): string;
  /** Shown until an item is chosen. */
  readonly prompt: string;
  detail(index: number): Child[];
}

/** A search list that says more about the chosen item below it. */
export function listWithDetail(options: SearchListOptions, { key, nameOf, prompt, detail }: DetailOptions) {
  const panel = el('section', { class: 'detail', 'aria-label': 'Details' }, note(prompt));
  const named = recall(key);
  const [index = -1] = named ? indicesWhere(options.length, (at) => nameOf(at) === named) : [];
  const selection = {
    index,
    onChange() {
      remember({ [key]: nameOf(selection.index) });
      fill(panel, ...detail(selection.index));
    },
  };
  if (index >= 0) selection.onChange();
  return el('div', 'stack', searchList(options, selection), panel);
}
