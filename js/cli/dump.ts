import { createWriteStream } from 'node:fs';
import { lstat, rename, rm } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { asBytes } from '../inspect/accumulators.js';
import { CHUNK_VALUES, elementCount, findSlice, readableTensor } from '../inspect/layout.js';
import { readElements } from '../model/elements.js';
import { readerOf } from '../model/model.js';
import type { TypedArray } from '../options.js';
import type { Command } from './command.js';
import { formatShape } from './text.js';

/** NumPy's name for the elements of an array: float32, uint8 and so on. */
const numpyType = (array: TypedArray) => array[Symbol.toStringTag].replace(/^Big|Array$/g, '').toLowerCase();

/** Version 1.0 of the format: a magic string, a 16-bit length and a Python dict, padded to 64 bytes. */
function npyHeader(array: TypedArray, shape: readonly number[]): Buffer {
  const descr = `${array.BYTES_PER_ELEMENT === 1 ? '|' : '<'}${numpyType(array)[0]}${array.BYTES_PER_ELEMENT}`;
  const tuple = `(${shape.join(', ')}${shape.length === 1 ? ',' : ''})`;
  const text = `\x93NUMPY\x01\0\0\0{'descr': '${descr}', 'fortran_order': False, 'shape': ${tuple}, }`;
  const header = Buffer.from(`${text.padEnd(text.length | 63)}\n`, 'latin1');
  header.writeUInt16LE(header.length - 10, 8);
  return header;
}

/** A file appears only once it is whole. A link, pipe or device is written through instead of replaced. */
async function save(chunks: AsyncIterable<Uint8Array>, path: string): Promise<void> {
  const existing = await lstat(path).catch(() => undefined);
  if (existing && !existing.isFile()) return pipeline(chunks, createWriteStream(path));
  const partial = `${path}.${process.pid}.part`;
  try {
    await pipeline(chunks, createWriteStream(partial));
    await rename(partial, path);
  } finally {
    await rm(partial, { force: true });
  }
}

/** Writes one tensor's decoded values as a .npy file. */
export const dump: Command = {
  operands: [2, 2],
  async run({ model, operands, slice, signal, meter }) {
    const [name, file] = operands as [string, string];
    const tensor = readableTensor(model, name, { signal });
    const shape = slice === undefined ? tensor.shape : tensor.shape.slice(-2);
    const first = slice === undefined ? 0 : findSlice(model, name, { slice }).first;
    const count = elementCount(shape);
    const bytesOf = (values: number) => (tensor.size ?? 0) * (values / elementCount(tensor.shape) || 0);
    meter.expect(bytesOf(count));

    const read = (done: number) => {
      const length = Math.min(CHUNK_VALUES, count - done);
      return readElements(readerOf(model), name, [[first + done, length]], {
        signal,
        onProgress: meter.step(bytesOf(length)),
      });
    };
    const head = await read(0);
    async function* chunks() {
      yield npyHeader(head, shape);
      yield asBytes(head);
      for (let done = head.length; done < count; done += CHUNK_VALUES) yield asBytes(await read(done));
    }

    if (file === '-') {
      await pipeline(chunks(), process.stdout, { end: false });
      return undefined;
    }
    await save(chunks(), file);
    const dtype = numpyType(head);
    return {
      json: () => ({ name, file, dtype, shape }),
      lines: () => [`Wrote ${name} to ${file} as ${dtype} ${formatShape(shape)}.`],
    };
  },
};
