// A model is whole, or the open says what is missing.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { dropped, holding, listModel, namesAndWarnings, refuses, serve } from '../support/catalog.mjs';
import { ggufFile, rawSafetensorsFile } from '../support/writers.mjs';

const INDEX = 'model.safetensors.index.json';
const range = (first, count) => Array.from({ length: count }, (_, i) => first + i);
const padded = (number, digits) => `${number}`.padStart(digits, '0');
const tensorsOf = (names) => names.map((_, i) => `t${i}`);
const shardsOf = (names) => Object.fromEntries(names.map((name, i) => [name, holding(`t${i}`)]));
const indexOf = (names) => ({ weight_map: Object.fromEntries(names.map((name, i) => [`t${i}`, name])) });
const usual = (count) =>
  range(1, count).map((i) => `model-${padded(i, 5)}-of-${padded(count, 5)}.safetensors`);
const sortedNames = async (source, options) => (await namesAndWarnings(source, options)).names.sort();

/** Namings of real repositories: the shards, and the index. */
const NAMINGS = [
  [usual(3), INDEX],
  [range(0, 3).map((i) => `model-0000${i}-of-00003.safetensors`), INDEX],
  [range(0, 3).map((i) => `model-0000${i}-of-00002.safetensors`), INDEX],
  [range(1, 2).map((i) => `model-0000${i}-of-000002.safetensors`), INDEX],
  [range(1, 11).map((i) => `model-${i}-of-11.safetensors`), INDEX],
  [range(1, 11).map((i) => `model-${padded(i, 2)}-of-11.safetensors`), INDEX],
  [range(1, 2).map((i) => `model.safetensors-0000${i}-of-00002.safetensors`), INDEX],
  [range(1, 2).map((i) => `model_0000${i}_of_00002.safetensors`), INDEX],
  [range(1, 2).map((i) => `output-0000${i}-of-00002.safetensors`), INDEX],
  [range(1, 2).map((i) => `unet.fp16-0000${i}-of-00002.safetensors`), 'unet.safetensors.index.fp16.json'],
  [range(1, 2).map((i) => `unet-0000${i}-of-00002.fp16.safetensors`), 'unet.safetensors.fp16.index.json'],
];

test('under every naming, the folder and any shard give the whole model, with or without the index', async (t) => {
  const server = await serve(t, {});
  for (const [names, index] of NAMINGS) {
    const expected = tensorsOf(names).sort();
    for (const withIndex of [true, false]) {
      const files = {
        ...shardsOf(names),
        ...(withIndex && { [index]: { ...indexOf(names), metadata: { seen: 1 } } }),
      };
      server.put(files);
      for (const source of [dropped(files), server.url(`/${names[0]}`), server.url(`/${names.at(-1)}`)]) {
        const { tensors, metadata } = await listModel(source, { onWarning: assert.fail });
        assert.deepEqual([[...tensors.keys()].sort(), metadata.has('seen')], [expected, withIndex], names[0]);
      }
    }
  }
});

test('under every naming, a missing shard is named, and `partial` opens the rest', async (t) => {
  const server = await serve(t, {});
  for (const [names, index] of NAMINGS) {
    for (const withIndex of [true, false]) {
      const { [names[1]]: _, ...files } = {
        ...shardsOf(names),
        ...(withIndex && { [index]: indexOf(names) }),
      };
      server.put(files);
      for (const source of [dropped(files), server.url(`/${names[0]}`)]) {
        await refuses(source, 'NOT_FOUND', /not whole.*partial/, { missing: [names[1]], file: names[1] });
        assert.deepEqual(
          await sortedNames(source, { partial: true }),
          tensorsOf(names).toSpliced(1, 1).sort(),
        );
      }
    }
  }
});

test('a shard with no count in its name finds its index', async (t) => {
  const names = ['layers-0.safetensors', 'layers-1.safetensors', 'outside.safetensors'];
  const server = await serve(t, { ...shardsOf(names), [INDEX]: indexOf(names) });
  assert.deepEqual(await sortedNames(server.url(`/${names[1]}`)), tensorsOf(names));
  delete server.files[`/${names[2]}`];
  await refuses(server.url(`/${names[1]}`), 'NOT_FOUND', /outside/, { missing: [names[2]], status: 404 });
  assert.deepEqual(await sortedNames(server.url(`/${names[1]}`), { partial: true }), ['t0', 't1']);
});

test('model.safetensors is not the whole model where the index beside it names more', async () => {
  const names = ['model.safetensors', 'extra.safetensors'];
  assert.deepEqual(await sortedNames(dropped({ ...shardsOf(names), [INDEX]: indexOf(names) })), ['t0', 't1']);
  const stale = { weight_map: { old: names[0] } };
  assert.deepEqual(await sortedNames(dropped({ ...shardsOf(names), [INDEX]: stale })), ['t0']);
});

test('a shard behind a URL that is signed for it alone is not the model', async (t) => {
  const names = usual(3);
  const server = await serve(t, shardsOf(names), ({ path }) =>
    path === `/${names[1]}` ? {} : { status: 403 },
  );
  for (const query of ['?X-Amz-Signature=secret', '?token=secret']) {
    const url = server.url(`/${names[1]}${query}`);
    await refuses(url, 'NOT_FOUND', /^(?!.*secret).*signed/, { missing: [names[0], names[2]] });
    assert.deepEqual(await sortedNames(url, { partial: true }), ['t1']);
  }
});

test('a server’s refusal of a shard that the index names is passed on', async (t) => {
  const names = usual(2);
  const server = await serve(t, { ...shardsOf(names), [INDEX]: indexOf(names) }, ({ path }) =>
    path === `/${names[1]}` ? { status: 401 } : {},
  );
  await refuses(server.url(`/${INDEX}`), 'HTTP', /401/, { status: 401, file: names[1] });
});

test('whole shards are preferred to a stale index, with a warning', async (t) => {
  const stale = { [INDEX]: indexOf(usual(5)) };
  for (const names of [
    usual(2),
    ['consolidated.safetensors'],
    ['a-1-of-2.safetensors', 'a-2-of-2.safetensors'],
  ]) {
    const found = await namesAndWarnings(dropped({ ...stale, ...shardsOf(names) }));
    assert.deepEqual(found.names, tensorsOf(names));
    assert.match(`${found.warnings}`, /index\.json" names files that are not there/);
  }
  const leftover = { [usual(5)[4]]: holding('old') };
  assert.deepEqual(await sortedNames(dropped({ ...stale, ...leftover, ...shardsOf(usual(2)) })), [
    't0',
    't1',
  ]);
  assert.deepEqual(await sortedNames(dropped({ ...leftover, ...shardsOf(usual(2)) })), ['t0', 't1']);

  const server = await serve(t, { ...stale, 'model.safetensors': holding('merged') });
  assert.deepEqual(await sortedNames(server.url(`/${INDEX}`)), ['merged']);
});

test('neither an adapter nor some shards stand in for the files that an index names', async () => {
  for (const name of ['adapter_model.safetensors', usual(2)[0]]) {
    const files = dropped({ [INDEX]: indexOf(usual(3)), [name]: holding('a') });
    await refuses(files, 'NOT_FOUND', /not whole/, { missing: usual(3) });
    await assert.rejects(listModel(files, { partial: true }), { code: 'NOT_FOUND' });
  }
});

test('the shards have the last word on which tensors there are', async () => {
  const names = usual(2);
  const open = (weight_map, shards = shardsOf(names)) =>
    namesAndWarnings(dropped({ ...shards, [INDEX]: { weight_map } }));
  const { weight_map } = indexOf(names);

  const extra = await open({ ...weight_map, tied: names[1] });
  assert.deepEqual(extra.names, ['t0', 't1']);
  assert.match(`${extra.warnings}`, /names 1 tensor that no shard holds: "tied"/);
  const renamed = await open({ old0: names[0], old1: names[1] });
  assert.deepEqual(renamed.names, ['t0', 't1']);
  assert.match(`${renamed.warnings}`, /names 2 tensors/);
  assert.deepEqual(await open({ t0: names[1], t1: names[0] }), { names: ['t0', 't1'], warnings: [] });
  assert.deepEqual(await open({ t0: names[0] }), { names: ['t0', 't1'], warnings: [] });

  // One shard copied over another would otherwise leave half a model.
  const copied = { [names[0]]: holding('t0'), [names[1]]: holding('t0') };
  await assert.rejects(open(weight_map, copied), { code: 'MALFORMED', file: names[1], tensor: 't1' });
});

test('bytes after the last tensor are a warning', async () => {
  const file = rawSafetensorsFile({ a: { dtype: 'U8', shape: [4], data_offsets: [0, 4] } }, 9);
  const { names, warnings } = await namesAndWarnings(dropped({ 'm.safetensors': file }));
  assert.deepEqual(names, ['a']);
  assert.match(`${warnings}`, /"m\.safetensors" has 5 bytes after its last tensor/);
});

const split = (number, count, total, ...names) =>
  ggufFile({
    metadata: [
      ['split.no', 'u16', number],
      ['split.count', 'u16', count],
      ['split.tensors.count', 'i32', total],
    ],
    tensors: names.map((name) => ({ name, dtype: 'F32', shape: [8] })),
  });

test('a GGUF file with leftover split keys is whole only if it holds every tensor', async () => {
  const { names, warnings } = await namesAndWarnings(dropped({ 'm.gguf': split(0, 3, 2, 'a', 'b') }));
  assert.deepEqual(names, ['a', 'b']);
  assert.match(`${warnings}`, /one of 3 shards, but it holds every tensor/);
  assert.deepEqual(await sortedNames(dropped({ 'm-00001-of-00003.gguf': split(0, 3, 2, 'a', 'b') })), [
    'a',
    'b',
  ]);
  await refuses(split(0, 3, 3, 'a', 'b'), 'NOT_FOUND', /shard 1 of 3/, {
    missing: ['shard 2 of 3', 'shard 3 of 3'],
  });
  assert.deepEqual(await sortedNames(split(0, 3, 3, 'a', 'b'), { partial: true }), ['a', 'b']);
});

test('GGUF shards are found with any count of digits, and may be opened in part', async () => {
  const files = { 'm-1-of-3.gguf': split(0, 3, 3, 'a'), 'm-3-of-3.gguf': split(2, 3, 3, 'c') };
  await refuses(dropped(files), 'NOT_FOUND', /not whole/, { missing: ['m-2-of-3.gguf'] });
  const { tensors, files: shards } = await listModel(dropped(files), { partial: true });
  assert.equal(shards[tensors.get('c').shardIndex].name, 'm-3-of-3.gguf');
  assert.deepEqual(await sortedNames(dropped({ ...files, 'm-2-of-3.gguf': split(1, 3, 3, 'b') })), [
    'a',
    'b',
    'c',
  ]);
});

test('a GGUF shard is not the model where a server refuses the others, or it holds only metadata', async (t) => {
  const files = { 'm-0-of-2.gguf': split(0, 2, 2, 'a'), 'm-1-of-2.gguf': split(1, 2, 2, 'b') };
  const server = await serve(t, files);
  assert.deepEqual(await sortedNames(server.url('/m-1-of-2.gguf')), ['a', 'b']);
  server.reset(({ path }) => (path === '/m-0-of-2.gguf' ? {} : { status: 403 }));
  await refuses(server.url('/m-0-of-2.gguf'), 'NOT_FOUND', /not whole/, {
    missing: ['m-1-of-2.gguf'],
    status: 403,
  });
  await refuses(split(0, 2, 0), 'NOT_FOUND', /shard 1 of 2/);
});

test('`partial` and `variant` are checked', async () => {
  for (const options of [{ partial: 'yes' }, { variant: 16 }])
    await assert.rejects(listModel(holding('a'), options), { code: 'INVALID_ARGUMENT' });
});
