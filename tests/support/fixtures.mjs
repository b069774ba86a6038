// Reads the files under tests/fixtures/data.
import { readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

export const fixturePath = (name) => fileURLToPath(new URL(`../fixtures/data/${name}`, import.meta.url));

export const readFixture = (name, ArrayType = Uint8Array) =>
  new ArrayType(new Uint8Array(readFileSync(fixturePath(name))).buffer);

export const modelNames = readdirSync(fixturePath('models'));

/** A fixture model: the file to open, and each tensor's shape, scheme and reference values. */
export function modelFixture(name) {
  const { open, tensors } = JSON.parse(readFileSync(fixturePath(`models/${name}/expected.json`), 'utf8'));
  const values = readFixture(`models/${name}/expected.f32`, Float32Array);
  for (const tensor of Object.values(tensors)) {
    const first = tensor.offset / values.BYTES_PER_ELEMENT;
    tensor.values = values.subarray(first, first + tensor.shape.reduce((a, b) => a * b, 1));
  }
  return {
    folder: fixturePath(`models/${name}`),
    open,
    path: fixturePath(`models/${name}/${open}`),
    tensors,
  };
}
