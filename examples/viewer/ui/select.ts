import { type Key, recall, remember } from './address.js';
import { el } from './dom.js';

/** A drop-down list whose choice the address keeps under `key`. The first option is the default. */
export function select(key: Key, label: string, options: Record<string, string>, onChange: () => void) {
  const choices = Object.entries(options).map(([value, text]) =>
    el('option', { value, selected: value === recall(key) }, text),
  );
  const element = el('select', { 'aria-label': label }, ...choices);
  element.addEventListener('change', () => {
    remember({ [key]: element.selectedIndex ? element.value : undefined });
    onChange();
  });
  return element;
}
