// What a heat map shows: a slice of a tensor, or the difference between two.
import type { ModelTensor } from 'tensorferry';
import { readTile, type TensorLayout, type Tile, type TileOptions, tensorLayout } from 'tensorferry/inspect';
import { downloadBytes, type Opened } from '../open/opened.js';

export interface Field {
  readonly layout: TensorLayout;
  /** What it downloads to read a whole row; 0 for local files. */
  readonly rowBytes: number;
  read(options: TileOptions): Promise<Tile>;
}

export function sliceField(opened: Opened, tensor: ModelTensor, slice: number): Field {
  const layout = tensorLayout(tensor);
  return {
    layout,
    rowBytes: downloadBytes(opened, tensor) / (layout.height * layout.depth),
    read: (options) => readTile(opened.model, tensor.name, { ...options, slice }),
  };
}

export function differenceField(first: Field, second: Field): Field {
  return {
    layout: first.layout,
    rowBytes: first.rowBytes + second.rowBytes,
    async read(options) {
      const [a, b] = await Promise.all([first.read(options), second.read(options)]);
      return { ...a, values: a.values.map((value, at) => value - (b.values[at] as number)) };
    },
  };
}
