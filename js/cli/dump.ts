import { pipeline } from 'node:stream/promises';
import { sizeOfRuns } from '../inspect/describe.js';
import { CHUNK_VALUES, elementCount, findSlice, readableTensor } from '../inspect/layout.js';
import { JointProgress } from '../inspect/progress.js';
import { readElements } from '../model/elements.js';
import { readerOf } from '../model/model.js';
import type { TypedArray } from '../options.js';
import type { Command } from './command.js';
import { refuseModelFile, save } from './output.js';
import { formatShape } from './text.js';

/** NumPy's name for the elements of an array: float32, uint8 and so on. */
const numpyType = (array: TypedArray) => array[Symbol.toStringTag].replace(/^Big|Array$/g, '').toLowerCase();

const asBytes = (array: TypedArray) => Buffer.from(array.buffer, array.byteOffset, array.byteLength);

/** Version 1.0 of the format: a magic string, a 16-bit length and a Python dict, padded to 64 bytes. */
function npyHeader(array: TypedArray, shape: readonly number[]): Buffer {
  const descr = `${array.BYTES_PER_ELEMENT === 1 ? '|' : '<'}${numpyType(array)[0]}${array.BYTES_PER_ELEMENT}`;
  const tuple = `(${shape.join(', ')}${shape.length === 1 ? ',' : ''})`;
  const text = `\x93NUMPY\x01\0\0\0{'descr': '${descr}', 'fortran_order': False, 'shape': ${tuple}, }`;
  const header = Buffer.from(`${text.padEnd(text.length | 63)}\n`, 'latin1');
  header.writeUInt16LE(header.length - 10, 8);
  return header;
}

/** Writes one tensor's decoded values as a .npy file. */
export const dump: Command = {
  models: 1,
  operands: [2, 2],
  async run({ models: [model], source, operands, slice, signal, onProgress }) {
    const [name, file] = operands as [string, string];
    const tensor = readableTensor(model, name, { signal });
    const shape = slice === undefined ? tensor.shape : tensor.shape.slice(-2);
    const first = slice === undefined ? 0 : findSlice(model, name, { slice }).first;
    const count = elementCount(shape);
    await refuseModelFile(file, model, source);
    const bytesOf = (count: number) => sizeOfRuns(model, [{ tensor, first, count }]);
    const progress = new JointProgress(bytesOf(count), onProgress);

    const read = (done: number) => {
      const length = Math.min(CHUNK_VALUES, count - done);
      return readElements(readerOf(model), name, [[first + done, length]], {
        signal,
        onProgress: progress.part(bytesOf(length)),
      });
    };
    const head = await read(0);
    async function* chunks() {
      yield npyHeader(head, shape);
      yield asBytes(head);
      for (let done = head.length; done < count; done += CHUNK_VALUES) yield asBytes(await read(done));
    }

    if (file === '-') {
      await pipeline(chunks(), process.stdout, { end: false, signal });
      return undefined;
    }
    await save(chunks(), file, signal);
    const dtype = numpyType(head);
    return {
      json: () => ({ name, file, dtype, shape }),
      lines: () => [`Wrote ${name} to ${file} as ${dtype} ${formatShape(shape)}.`],
    };
  },
};
