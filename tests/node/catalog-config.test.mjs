// config.json: what `model.config` holds, and what is said of one that cannot be read.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { dropped, fixtureFiles, holding, listModel, namesAndWarnings, serve } from '../support/catalog.mjs';

const WEIGHT = 'model.layers.0.mlp.up_proj.weight';
const quantized = fixtureFiles('mlx-affine');

test('`config` is the config.json that was read or given, frozen', async (t) => {
  const config = { hidden_size: 8, rope: { theta: 1e-6 } };
  const plain = { 'model.safetensors': holding('a'), 'config.json': config };
  const model = await listModel(dropped(plain));
  assert.deepEqual(model.config, config);
  assert.ok(Object.isFrozen(model.config.rope));
  assert.deepEqual((await listModel(dropped(plain), { config: '{"given":1}' })).config, { given: 1 });

  const server = await serve(t, plain);
  assert.equal((await listModel(server.url('/model.safetensors'))).config, undefined);
  server.put(quantized);
  assert.deepEqual(
    (await listModel(server.url('/model.safetensors'))).config,
    JSON.parse(quantized['config.json']),
  );
});

test('a config.json that cannot be read is named, and one that is absent is not blamed', async (t) => {
  const server = await serve(t, {});
  const opened = async (content, reply) => {
    server.put({ ...quantized, 'config.json': content });
    server.reset(({ path }) => (path === '/config.json' ? reply : undefined));
    const warnings = [];
    const model = await listModel(server.url('/model.safetensors'), {
      onWarning: (text) => warnings.push(text),
    });
    assert.equal(model.config, undefined);
    return [model.tensors.get(WEIGHT).problem.message, `${warnings}`];
  };
  for (const [content, reply, cause] of [
    [new Uint8Array(), undefined, /empty/],
    [' \n', undefined, /empty/],
    [`// Converted\n${quantized['config.json']}`, undefined, /starts with "\/\/ Converted/],
    ['version https://git-lfs.github.com/spec/v1\n', undefined, /git-lfs/],
    ['{}', { status: 403 }, /403/],
    ['{}', { status: 401 }, /401/],
  ]) {
    for (const message of await opened(content, reply)) {
      assert.match(message, /"config\.json" cannot be read/);
      assert.match(message, cause);
    }
  }
  for (const reply of [{ status: 404 }, { html: '<html></html>' }]) {
    const [problem, warnings] = await opened('{}', reply);
    assert.doesNotMatch(problem, /cannot be read/);
    assert.equal(warnings, '');
  }
});

test('a broken config.json that the tensors do not need is only a warning', async () => {
  const { names, warnings } = await namesAndWarnings(
    dropped({ 'model.safetensors': holding('a'), 'config.json': '{"a":' }),
  );
  assert.deepEqual(names, ['a']);
  assert.match(`${warnings}`, /"config\.json" cannot be read.*JSON is broken/);
});
