// What stands in the way of opening a model, with the ways on.
import { TensorFerryError } from 'tensorferry';
import { button, el, note } from '../ui/dom.js';
import { failure } from '../ui/failure.js';
import { formatBytes } from '../ui/numbers.js';
import { ChoiceNeeded, type Source } from './source.js';

/** `open` is called with `source` to try again, or with one that the visitor chooses instead. */
export function openFailure(
  error: unknown,
  source: Source | undefined,
  open: (source: Source) => void,
): HTMLElement {
  if (error instanceof ChoiceNeeded) return choiceList(error, open);
  const element = failure(error, source && (() => open(source)));
  if (source && error instanceof TensorFerryError && error.missing?.length && !source.partial)
    element.append(button('Open without the missing files', () => open({ ...source, partial: true })));
  return element;
}

function choiceList(error: ChoiceNeeded, open: (source: Source) => void): HTMLElement {
  const items = error.choices.map(({ label, bytes, source }) =>
    el(
      'li',
      'row',
      button(label, () => open(source), { class: 'link' }),
      bytes !== undefined && note(formatBytes(bytes)),
    ),
  );
  return el('div', {}, el('p', {}, error.message), el('ul', 'choices', ...items));
}
