// Goes between an element's index and its place in the heat map.
import type { ModelTensor } from 'tensorferry';
import { tensorLayout } from 'tensorferry/inspect';
import { el } from '../ui/dom.js';
import { Mistake, onText, textBox } from '../ui/text-form.js';
import type { Point } from './camera.js';

export interface Position extends Point {
  readonly slice: number;
}

/** The index in each dimension, outermost first. */
export function unravel(flatIndex: number, shape: readonly number[]): number[] {
  let rest = flatIndex;
  const indices = shape.toReversed().map((size) => {
    const index = rest % size;
    rest = (rest - index) / size;
    return index;
  });
  return indices.reverse();
}

export function positionOf(tensor: ModelTensor, flatIndex: number): Position {
  const { depth, height, width } = tensorLayout(tensor);
  const [slice = 0, y = 0, x = 0] = unravel(flatIndex, [depth, height, width]);
  return { slice, x, y };
}

/** Reads an index as NumPy does: later dimensions may be left out, and a negative one counts from the end. */
function readIndex(text: string, shape: readonly number[]): number {
  const indices = text.split(/[\s,[\]()]+/).filter(Boolean);
  const fits = (index: number, size = 0) => Number.isInteger(index) && index >= -size && index < size;
  if (!indices.length || !indices.every((index, at) => fits(Number(index), shape[at]))) {
    const [first, last] = [shape.map(() => 0), shape.map((size) => size - 1)];
    throw new Mistake(`Enter an index from [${first.join(', ')}] to [${last.join(', ')}].`);
  }
  return shape.reduce((flat, size, at) => flat * size + ((Number(indices[at] ?? 0) + size) % size), 0);
}

export function goToForm(tensor: ModelTensor, goTo: (position: Position) => void): HTMLElement {
  const { shape } = tensor;
  const input = textBox(
    'Go to index',
    shape.length === 2 ? 'row, column' : `index: ${shape.map(() => 0).join(', ')}`,
  );
  const form = el('form', 'row go-to', input, el('button', {}, 'Go'));
  return onText(form, input, (text) => goTo(positionOf(tensor, readIndex(text, shape))));
}
