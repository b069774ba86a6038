// One element: its value and where it is stored.
import { type ElementOptions, type EmptyCell, elementAt, type TensorElement } from 'tensorferry/inspect';
import { facts, note } from '../ui/dom.js';
import { formatCount, formatValue } from '../ui/numbers.js';
import { formatElement, type Subject } from './field.js';
import { unravel } from './position.js';

function difference(a: TensorElement, b: TensorElement | EmptyCell): string {
  return a.integer === undefined || b.integer === undefined
    ? formatValue(a.value - b.value)
    : `${a.integer - b.integer}`;
}

/** Reads an element, and gives its `details` and a `brief` for the side of its cell. */
export async function readElement(own: Subject, other: Subject | undefined, options: ElementOptions) {
  const {
    opened: { model },
    tensor,
  } = own;
  const [element, counterpart] = await Promise.all([
    elementAt(model, tensor.name, options),
    other && elementAt(other.opened.model, other.tensor.name, options),
  ]);
  if (!element.valid)
    return { brief: 'past the end', details: note('This cell is past the end of the vector.') };
  const value = formatElement(tensor, element.integer ?? element.value);
  const otherValue =
    other && counterpart && formatElement(other.tensor, counterpart.integer ?? counterpart.value);
  const details = facts({
    Index: `[${unravel(element.elementIndex, tensor.shape).join(', ')}]`,
    Value: value,
    'Other model': otherValue,
    Difference: counterpart && difference(element, counterpart),
    Block: formatCount(element.blockIndex),
    'Place in block': formatCount(element.indexInBlock),
    'Byte in tensor': formatCount(element.tensorByteOffset),
    'Byte in file': formatCount(element.fileByteOffset),
    File: model.files.length > 1 && model.files[element.shardIndex]?.name,
  });
  return { brief: otherValue ? `${value}, other ${otherValue}` : value, details };
}
