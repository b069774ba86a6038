// What a heat map shows: a slice of a tensor, or the difference between two.
import type { ModelTensor } from 'tensorferry';
import { readTile, type TensorLayout, type Tile, type TileOptions, tensorLayout } from 'tensorferry/inspect';
import { downloadBytes, type Opened } from '../open/opened.js';
import { formatExact, formatValue } from '../ui/numbers.js';

/** Types with values that a 32-bit float cannot hold. */
const WIDE_TYPES = ['F64', 'I32', 'U32', 'I64', 'U64'];

export type AnyTile = Tile<Float32Array | Float64Array>;

/** A tensor, with the model that it is of. */
export interface Subject {
  readonly opened: Opened;
  readonly tensor: ModelTensor;
}

export interface Field {
  readonly layout: TensorLayout;
  /** What it downloads to read a whole row; 0 for local files. */
  readonly rowBytes: number;
  readonly isDifference: boolean;
  read(options: TileOptions): Promise<AnyTile>;
  /** A cell's value, with all the digits that are known. */
  format(value: number): string;
}

const isWide = ({ tensor }: Subject) => WIDE_TYPES.includes(tensor.dtype) && !tensor.scheme;

export function formatElement({ dtype }: ModelTensor, value: number | bigint): string {
  const wasRounded =
    ['I64', 'U64'].includes(dtype) && typeof value === 'number' && !Number.isSafeInteger(value);
  return wasRounded ? `≈ ${formatValue(value, 15)}` : formatExact(value, dtype === 'F64');
}

export function sliceField(subject: Subject, slice: number, wide = isWide(subject)): Field {
  const { opened, tensor } = subject;
  const layout = tensorLayout(tensor);
  return {
    layout,
    rowBytes: downloadBytes(opened, tensor) / (layout.height * layout.depth),
    isDifference: false,
    read: (options) => readTile(opened.model, tensor.name, { ...options, slice, wide }),
    format: (value) => formatElement(tensor, value),
  };
}

export function differenceField(own: Subject, other: Subject, slice: number): Field {
  const wide = isWide(own) || isWide(other);
  const [first, second] = [sliceField(own, slice, wide), sliceField(other, slice, wide)];
  return {
    layout: first.layout,
    rowBytes: first.rowBytes + second.rowBytes,
    isDifference: true,
    async read(options) {
      const [a, b] = await Promise.all([first.read(options), second.read(options)]);
      return { ...a, values: a.values.map((value, at) => value - (b.values[at] as number)) };
    },
    format: formatValue,
  };
}
