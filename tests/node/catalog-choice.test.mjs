// Choosing one model among the files of a folder.
import assert from 'node:assert/strict';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { dropped, holding, listModel, refuses } from '../support/catalog.mjs';
import { ggufFile } from '../support/writers.mjs';

/** A model file whose one tensor is named by its path. */
function fileAt(path) {
  if (path.endsWith('.safetensors')) return holding(path);
  return path.endsWith('.gguf') ? ggufFile({ tensors: [{ name: path, dtype: 'F32', shape: [8] }] }) : '{}';
}

/** Files as a browser gives those of picked folders. */
const picked = (paths, root = 'root/') =>
  paths.map((path) => {
    const [file] = dropped({ [path.split('/').at(-1)]: fileAt(path) });
    return Object.assign(file, { webkitRelativePath: root + path });
  });

const chosen = async (source, variant) => `${[...(await listModel(source, { variant })).tensors.keys()]}`;

/** The variants on offer, after checking that each opens the model that it stands for. */
async function offered(source, variant, code = 'INVALID_ARGUMENT') {
  const error = await listModel(source, { variant }).then(assert.fail, (error) => error);
  assert.equal(error.code, code, error.message);
  for (const choice of error.choices) {
    assert.ok(error.message.includes(`"${choice.variant}"`));
    assert.equal(await chosen(source, choice.variant), `${choice.files}`);
  }
  return error.choices.map((choice) => choice.variant).sort();
}

const QUANTIZATIONS = [
  'README.md',
  'Llama-3.2-Q4_K.gguf',
  'Llama-3.2-Q4_K_M.gguf',
  'Llama-3.2-IQ4_K.gguf',
  'Llama-3.2-Q4_K_XL.gguf',
  'Llama-3.2-UD-Q4_K_XL.gguf',
  'BF16/Llama-3.2-BF16.gguf',
  'mmproj-F16.gguf',
];

test('a repository of quantizations lists them, each under a short name', async () => {
  assert.deepEqual(await offered(picked(QUANTIZATIONS)), [
    'BF16',
    'IQ4_K',
    'Q4_K',
    'Q4_K_M',
    'Q4_K_XL',
    'UD-Q4_K_XL',
    'mmproj-F16',
  ]);
});

test('a variant matches whole words before the start of one, in any case', async () => {
  const files = picked(QUANTIZATIONS);
  for (const [variant, path] of [
    ['q4_k', 'Llama-3.2-Q4_K.gguf'],
    ['3.2-Q4_K', 'Llama-3.2-Q4_K.gguf'],
    ['Q4_K_M.gguf', 'Llama-3.2-Q4_K_M.gguf'],
    ['UD', 'Llama-3.2-UD-Q4_K_XL.gguf'],
    ['IQ', 'Llama-3.2-IQ4_K.gguf'],
    ['bf16/', 'BF16/Llama-3.2-BF16.gguf'],
    ['mmproj', 'mmproj-F16.gguf'],
  ]) {
    assert.equal(await chosen(files, variant), path, variant);
  }
  assert.deepEqual(await offered(files, 'Q4'), ['Q4_K', 'Q4_K_M', 'Q4_K_XL', 'UD-Q4_K_XL']);
  assert.equal((await offered(files, 'F16', 'NOT_FOUND')).length, 7);

  const folders = picked(['Q4_K_M/m.gguf', 'Q4_K/m.gguf', 'x/Q4_K_S/m.gguf']);
  assert.equal(await chosen(folders, 'Q4_K'), 'Q4_K/m.gguf');
  assert.equal(await chosen(folders, 'q4_k_s'), 'x/Q4_K_S/m.gguf');
});

test('the usual model wins over its variants and what subfolders hold', async () => {
  const files = picked([
    'model.safetensors',
    'model.fp16.safetensors',
    'original/model.safetensors',
    '2_Dense/model.safetensors',
    '.cache/a.gguf',
  ]);
  assert.equal(await chosen(files), 'model.safetensors');
  assert.equal(await chosen(files, 'fp16'), 'model.fp16.safetensors');
  assert.equal(await chosen(files, 'original'), 'original/model.safetensors');
  assert.equal(await chosen(picked(['a.gguf', 'old/b.gguf'])), 'a.gguf');
  assert.equal(await chosen(picked(['mmproj.gguf', 'imatrix.gguf', 'Q8_0/m.gguf'])), 'Q8_0/m.gguf');
  assert.deepEqual(await offered(picked(['m-TQ1_0.gguf', 'Q8_0/m-Q8_0.gguf'])), ['Q8_0', 'TQ1_0']);
});

const PIPELINE = [
  'model_index.json',
  'text_encoder/model.safetensors',
  'text_encoder_2/model.safetensors',
  'unet/diffusion_pytorch_model.safetensors',
  'unet/diffusion_pytorch_model.fp16.safetensors',
  'vae/diffusion_pytorch_model.safetensors',
];

test('a Diffusers folder lists its parts, picked or on disk', async (t) => {
  const root = mkdtempSync(join(tmpdir(), 'tensorferry-'));
  t.after(() => rmSync(root, { recursive: true }));
  for (const path of PIPELINE) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), fileAt(path).bytes?.() ?? '{}');
  }
  for (const source of [root, picked(PIPELINE), picked(PIPELINE.slice(1))]) {
    assert.equal((await offered(source)).length, 5);
    assert.equal(await chosen(source, 'text_encoder'), PIPELINE[1]);
    assert.equal(await chosen(source, 'unet'), PIPELINE[3]);
    assert.equal(await chosen(source, 'fp16'), PIPELINE[4]);
  }
  assert.equal((await offered(picked([...PIPELINE, 'checkpoint.safetensors']))).length, 6);
});

test('two dropped folders are two models, and never one of mixed files', async () => {
  const folders = picked(['a/model.safetensors', 'a/config.json', 'b/model.safetensors'], '');
  assert.deepEqual(await offered(folders), ['a', 'b']);
  assert.equal((await listModel(folders, { variant: 'b' })).config, undefined);
  assert.deepEqual(await offered(picked(['a/model.safetensors', 'b/m.gguf'], '')), ['a', 'b']);

  const halves = picked(['a/m-1-of-2.safetensors', 'b/m-2-of-2.safetensors'], '');
  await assert.rejects(listModel(halves, { variant: 'a' }), { missing: ['m-2-of-2.safetensors'] });
  const flat = [holding('a'), holding('b')].flatMap((file) => dropped({ 'model.safetensors': file }));
  await refuses(flat, 'INVALID_ARGUMENT', /Two of the files are named "model\.safetensors"/);
});

test('a choice has its index and all of its shards', async () => {
  const files = {};
  for (const [stem, index] of [
    ['unet.bf16', 'unet.safetensors.index.bf16.json'],
    ['unet.fp16', 'unet.safetensors.index.fp16.json'],
  ]) {
    const shards = [1, 2].map((number) => `${stem}-0000${number}-of-00002.safetensors`);
    for (const shard of shards) files[shard] = holding(shard);
    files[index] = { weight_map: Object.fromEntries(shards.map((shard) => [shard, shard])) };
  }
  const { choices } = await listModel(dropped(files)).catch((error) => error);
  assert.deepEqual(
    choices.map(({ variant, path, files }) => [variant, path, files.length]),
    [
      ['bf16', 'unet.safetensors.index.bf16.json', 3],
      ['fp16', 'unet.safetensors.index.fp16.json', 3],
    ],
  );
  assert.match(await chosen(dropped(files), 'fp16'), /^unet\.fp16-00001.*,unet\.fp16-00002/);
});

test('ONNX, pickle and MLC models are named, by content and in a folder', async () => {
  const data = new Uint8Array(64).fill(0x91);
  for (const [files, message] of [
    [{ m: Buffer.from('\x08\x07\x12\x07pytorch\x1a\x052.1.0:', 'latin1') }, /ONNX/],
    [{ 'model.onnx_data': data }, /ONNX/],
    [{ 'README.md': '#', 'model.onnx': data, 'config.json': {} }, /"model\.onnx" is an ONNX/],
    [{ m: Buffer.from('\x80\x04\x95\x10\0\0\0\0\0\0\0}\x94', 'latin1') }, /pickle/],
    [{ 'README.md': '#', 'pytorch_model.bin': data }, /"pytorch_model\.bin" is .*PyTorch/],
    [{ m: { metadata: {}, records: [{ dataPath: 'params_shard_0.bin' }] } }, /MLC/],
    [{ m: { model_type: 'llama', conv_template: {} } }, /MLC/],
    [{ 'params_shard_0.bin': data }, /MLC/],
    [{ 'ndarray-cache.json': {}, 'params_shard_0.bin': data, 'params_shard_1.bin': data }, /MLC/],
  ]) {
    await refuses(dropped(files), 'NOT_A_MODEL', message);
  }
});
