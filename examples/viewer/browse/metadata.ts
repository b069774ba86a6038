import type { Model } from 'tensorferry';
import { el, nameLabel, visible } from '../ui/dom.js';
import { counted, formatExact } from '../ui/numbers.js';
import { findInText, listWithDetail, searchList } from '../ui/search.js';

const PREVIEWED_ITEMS = 12;
const MOST_LINES = 5000;

export function asList(value: unknown): ArrayLike<unknown> | undefined {
  return Array.isArray(value) || ArrayBuffer.isView(value) ? (value as ArrayLike<unknown>) : undefined;
}

/** A value as text. A list shows its first items, and lists within it only their length. */
export function describe(value: unknown, nested = false): string {
  const list = asList(value);
  if (list && nested) return `[${counted(list.length, 'item')}]`;
  if (list) {
    const first = Array.from({ length: Math.min(list.length, PREVIEWED_ITEMS) }, (_, at) =>
      describe(list[at], true),
    );
    return list.length > first.length
      ? `${counted(list.length, 'item')}: ${first.join(', ')}, …`
      : `[${first.join(', ')}]`;
  }
  if (typeof value === 'number') return formatExact(value);
  return typeof value === 'object' ? JSON.stringify(value, null, 2) : `${value}`;
}

function wholeValue(value: unknown): HTMLElement {
  const list = asList(value);
  if (list) {
    return searchList({
      noun: 'items',
      length: list.length,
      find: findInText(list.length, (index) => describe(list[index])),
      row: (index) =>
        el('div', {}, el('span', 'index', `${index}`), el('span', 'name', describe(list[index]))),
    });
  }
  const text = el('pre', { tabindex: 0 });
  const lines = describe(value).split(/\r?\n/);
  // `visible` shortens what it is given, so it gets a long line in pieces.
  const whole = (line: string) => line.replace(/.{1,500}/gsu, (piece) => visible(piece));
  text.textContent =
    lines.slice(0, MOST_LINES).map(whole).join('\n') + (lines.length > MOST_LINES ? '\n…' : '');
  return text;
}

/** Every key with the start of its value. Choosing one shows all of the value below. */
export function metadataView({ metadata }: Model): HTMLElement {
  const keys = [...metadata.keys()];
  if (!keys.length) return el('p', 'note empty', 'This model has no metadata.');
  const keyAt = (index: number) => keys[index] as string;
  const preview = (index: number) => describe(metadata.get(keyAt(index)));
  return listWithDetail(
    {
      noun: 'metadata',
      length: keys.length,
      find: findInText(keys.length, (index) => `${keyAt(index)} ${preview(index)}`),
      row: (index) => el('div', {}, nameLabel(keyAt(index), 'key'), el('span', 'name', preview(index))),
    },
    {
      key: 'key',
      nameOf: keyAt,
      prompt: 'Choose a key to see all of its value.',
      detail: (index) => [el('h2', {}, keyAt(index)), wholeValue(metadata.get(keyAt(index)))],
    },
  );
}
