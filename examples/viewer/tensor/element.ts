// One element: its value and where it is stored.
import type { ModelTensor } from 'tensorferry';
import { type ElementOptions, elementAt } from 'tensorferry/inspect';
import type { Opened } from '../open/opened.js';
import { facts, note } from '../ui/dom.js';
import { formatCount, formatExact, formatValue } from '../ui/numbers.js';

/** The index in each dimension, outermost first. */
function unravel(flatIndex: number, shape: readonly number[]): number[] {
  let rest = flatIndex;
  const indices = shape.toReversed().map((size) => {
    const index = rest % size;
    rest = (rest - index) / size;
    return index;
  });
  return indices.reverse();
}

export async function elementFacts(
  { model }: Opened,
  tensor: ModelTensor,
  options: ElementOptions,
  other?: Opened,
) {
  const [element, counterpart] = await Promise.all([
    elementAt(model, tensor.name, options),
    other && elementAt(other.model, tensor.name, options),
  ]);
  if (!element.valid) return note('This cell is past the end of the vector.');
  return facts({
    Index: `[${unravel(element.elementIndex, tensor.shape).join(', ')}]`,
    Value: formatExact(element.value),
    'Other model': counterpart && formatExact(counterpart.value),
    Difference: counterpart && formatValue(element.value - counterpart.value),
    Block: formatCount(element.blockIndex),
    'Place in block': formatCount(element.indexInBlock),
    'Byte in tensor': formatCount(element.tensorByteOffset),
    'Byte in file': formatCount(element.fileByteOffset),
    File: model.files.length > 1 && model.files[element.shardIndex]?.name,
  });
}
