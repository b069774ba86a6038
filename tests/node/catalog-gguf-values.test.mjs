// What changes the values or the shape of a GGUF tensor: reused type ids, `.scale` and ComfyUI's shapes.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { openModel } from 'tensorferry';
import { assertProblem, listModel, refuses } from '../support/catalog.mjs';
import { ggufFile } from '../support/writers.mjs';

const floats = (name, values, shape = [values.length]) => ({
  name,
  dtype: 'F32',
  shape,
  data: Float32Array.from(values),
});
const plain = floats('plain', Array(8).fill(1));

/** Ids that forks reuse, with ggml's bytes for 256 values. */
const REUSED = { 34: 54, 35: 66, 39: 136, 40: 144, 41: 36, 42: 72, 43: 256 };
const ofType = (name, id, bytesInRow) => ({
  name,
  dtype: Number(id),
  shape: [64, 256],
  size: 64 * bytesInRow,
});

test('a tensor under a reused id must fit its room, wherever it lies', async () => {
  for (const [id, bytes] of Object.entries(REUSED)) {
    for (const place of [(tensor) => [tensor, plain], (tensor) => [plain, tensor]]) {
      const open = async (size) =>
        (await listModel(ggufFile({ tensors: place(ofType('w', id, size)) }))).tensors;
      assert.equal((await open(bytes)).get('w').problem, undefined);
      for (const size of [bytes - 2, bytes + 8, 264]) {
        const tensors = await open(size);
        assertProblem(tensors.get('w'), new RegExp(`uses type ${id} for a fork's blocks`));
        assert.equal(tensors.get('plain').problem, undefined);
      }
    }
  }
});

test('one misfit speaks for its type alone, and rows of other blocks are a problem, not damage', async () => {
  const tiny = { name: 'tiny', dtype: 43, shape: [32], size: 32 };
  const narrow = { name: 'narrow', dtype: 40, shape: [2, 96], size: 36 };
  const { tensors } = await listModel(
    ggufFile({ tensors: [tiny, ofType('w', 43, 264), ofType('good', 39, 136), narrow] }),
  );
  for (const name of ['tiny', 'w', 'narrow']) assertProblem(tensors.get(name), /fork's blocks/);
  assert.equal(tensors.get('good').problem, undefined);
});

test('a cut or lengthened file is not taken for a fork’s', async () => {
  const file = ggufFile({ tensors: [ofType('a', 39, 136), ofType('b', 39, 136)] });
  for (const cut of [1, 64, 1000, 9000])
    await refuses(file.read(0, file.size - cut), 'TRUNCATED', /cut short/);
  const { tensors } = await listModel(Buffer.concat([file.bytes(), Buffer.alloc(777)]));
  assert.equal(tensors.get('b').problem, undefined);
});

/** Q8_0 blocks with a scale of 1, so that each value is its code. */
const q8 = (name, shape, codes) => ({
  name,
  dtype: 'Q8_0',
  shape,
  data: Uint8Array.from(codes.flatMap((code, i) => (i % 32 ? [code] : [0x00, 0x3c, code]))),
});
const counting = (length) => Array.from({ length }, (_, i) => (i % 100) + 1);

test('`.scale` multiplies a weight of any type, if it is one value or one for each expert', async (t) => {
  const codes = counting(128);
  const model = await openModel(
    ggufFile({
      tensors: [
        q8('up.weight', [4, 32], codes),
        floats('up.scale', [0.25]),
        floats('down.weight', codes, [4, 32]),
        floats('down.scale', [-2]),
        q8('exps.weight', [2, 2, 32], codes),
        floats('exps.scale', [0.5, 4]),
        floats('blk.0.ffn_gate_inp.weight', codes.slice(0, 16), [4, 4]),
        floats('blk.0.ffn_gate_inp.scale', [2, 3, 4, 5]),
        q8('other.weight', [4, 32], codes),
        floats('other.scale', [2, 3, 4, 5]),
      ],
    }).bytes(),
  );
  t.after(() => model.close());
  const values = async (name, options) => [...(await model.loadTensorToCPU(name, options))];
  assert.deepEqual(
    await values('up.weight'),
    codes.map((code) => code / 4),
  );
  assert.deepEqual(
    await values('down.weight'),
    codes.map((code) => code * -2),
  );
  assert.deepEqual(
    await values('exps.weight'),
    codes.map((code, i) => code * (i < 64 ? 0.5 : 4)),
  );
  assert.deepEqual(
    await values('exps.weight', { expert: 1 }),
    codes.slice(64).map((code) => code * 4),
  );
  assert.deepEqual(await values('blk.0.ffn_gate_inp.weight'), codes.slice(0, 16));
  assert.deepEqual(await values('other.weight'), codes);
  assert.ok(model.tensors.has('up.scale'));
});

test('ComfyUI’s original shape replaces the stored one, and gives the role', async (t) => {
  const codes = counting(160);
  const original = (name, shape) => [`comfy.gguf.orig_shape.${name}`, 'array', ['i32', shape]];
  const model = await openModel(
    ggufFile({
      metadata: [
        original('a.weight', [4, 40]),
        original('b.weight', [2, 5, 4, 4]),
        original('c.weight', [3, 50]),
        original('gone', [1]),
      ],
      tensors: ['a', 'b', 'c'].map((name) => q8(`${name}.weight`, [5, 32], codes)),
    }).bytes(),
  );
  t.after(() => model.close());
  const { shape, role } = model.tensors.get('b.weight');
  assert.deepEqual([model.tensors.get('a.weight').shape, shape, role], [[4, 40], [2, 5, 4, 4], 'conv']);
  assert.deepEqual([...(await model.loadTensorToCPU('b.weight'))], codes);
  assert.deepEqual([...(await model.loadTensorToCPU('a.weight', { rows: [1, 3] }))], codes.slice(40, 120));
  assertProblem(model.tensors.get('c.weight'), /orig_shape is not a shape of 160 values/);
});
