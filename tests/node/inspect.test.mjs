import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, test } from 'node:test';
import { openModel } from 'tensorferry';
import {
  compareTensors,
  elementAt,
  exactPercentiles,
  readTile,
  sliceHistogram,
  sliceStats,
  tensorLayout,
} from 'tensorferry/inspect';
import { assertNear as near } from '../support/analysis.mjs';
import { fixturePath, modelFixture, modelNames, readFixture } from '../support/fixtures.mjs';
import { startServer } from '../support/server.mjs';
import { ggufFile, safetensorsFile } from '../support/writers.mjs';

const numpy = JSON.parse(readFileSync(fixturePath('inspect.json'), 'utf8'));

const mixed = await openModel(modelFixture('gguf-mixed').path);
const server = await startServer();
after(() => server.close());

/** A model of one tensor, named `t`. */
const holding = (dtype, data, shape = [data.length]) =>
  openModel(safetensorsFile({ tensors: [{ name: 't', dtype, shape, data }] }).bytes());

/** The same on the server, with made-up bytes unless `data` is given. */
function serving(dtype, shape, data) {
  server.reset();
  const path = `/${Object.keys(server.files).length}.gguf`;
  server.files[path] = ggufFile({ tensors: [{ name: 't', dtype, shape, data }] });
  return openModel(server.url(path));
}

test('a layout folds vectors and stacks leading dimensions', () => {
  const layouts = [
    [[], 1, 1, 1],
    [[0], 0, 0, 1],
    [[160], 13, 13, 1],
    [[3_000_000], 1024, 2930, 1],
    [[5, 7], 7, 5, 1],
    [[2, 3, 5, 7], 7, 5, 6],
  ];
  for (const [shape, width, height, depth] of layouts) {
    assert.deepEqual(tensorLayout({ dtype: 'F32', shape }), { width, height, depth });
  }
  assert.throws(() => tensorLayout(undefined), { code: 'INVALID_ARGUMENT' });
});

test("statistics and histograms equal NumPy's on ggml's values", async () => {
  for (const [name, { slices }] of Object.entries(numpy)) {
    for (const [slice, expected] of slices.entries()) {
      const stats = await sliceStats(mixed, name, { slice });
      assert.deepEqual(
        [stats.min, stats.max, stats.zeroCount, stats.pLower, stats.pUpper],
        [expected.min, expected.max, expected.zeroCount, expected.percentile1, expected.percentile99],
      );
      near(stats.mean, expected.mean, 1e-7 * expected.std);
      near(stats.std, expected.std, 1e-7 * expected.std);

      for (const [reference, range] of [
        [expected.percentileHistogram],
        [expected.fullHistogram, [stats.min, stats.max]],
      ]) {
        const { counts, below, above } = reference;
        assert.deepEqual(await sliceHistogram(mixed, name, { slice, bins: counts.length, range }), {
          slice,
          bins: Float64Array.from(counts),
          total: stats.valid - below - above,
          maxBin: Math.max(...counts),
          rangeMin: reference.range[0],
          rangeMax: reference.range[1],
          clippedLow: below,
          clippedHigh: above,
          zeroCount: expected.zeroCount,
        });
      }
    }
  }
});

test("a long slice has NumPy's percentiles: exactly, in one pass with its histogram, for a 16-bit type", async () => {
  const expected = JSON.parse(readFileSync(fixturePath('inspect-long.json'), 'utf8'));
  const noise = Uint32Array.from({ length: 300 * 1001 }, (_, i) => Math.imul(Math.imul(i, i), 2654435761));
  const halves = Uint16Array.from(noise, (bits) => ((bits >>> 16) & 0x87ff) | 0x3800);
  const stored = {
    F16: halves.map((bits) => bits ^ 0x1000),
    BF16: halves,
    I16: Uint16Array.from(noise, (bits) => bits >>> 16),
    F32: noise.map((bits) => (bits & 0x87ffffff) | 0x38000000),
  };
  for (const [dtype, data] of Object.entries(stored)) {
    const { percentile1, percentile99, percentileHistogram, fullHistogram } = expected[dtype];
    const model = await serving(dtype, [300, 1001], data);
    const exact = exactPercentiles(model.tensors.get('t'));
    assert.equal(exact, dtype !== 'F32');
    await server.idle();
    server.reset();
    const { bins } = await sliceHistogram(model, 't', { bins: 16 });
    const { pLower, pUpper } = await sliceStats(model, 't');
    near(pLower, percentile1, exact ? 0 : 5e-4 * -percentile1);
    near(pUpper, percentile99, exact ? 0 : 5e-4 * percentile99);
    assert.ok(server.bytesSent <= (exact ? 1 : 2) * data.byteLength);
    if (exact) assert.deepEqual([...bins], percentileHistogram.counts);
    const full = await sliceHistogram(model, 't', { bins: 10, range: fullHistogram.range });
    assert.deepEqual([...full.bins], fullHistogram.counts);
    model.close();
  }
});

test("comparisons equal NumPy's", async () => {
  const halves = await openModel(modelFixture('gguf-mixed-f16').path);
  for (const [name, { comparison }] of Object.entries(numpy)) {
    const result = await compareTensors(mixed, halves, name);
    for (const [measure, expected] of Object.entries(comparison))
      near(result[measure], expected, 1e-12 * expected);
  }
  const mismatch = compareTensors(mixed, halves, 'output.weight', { nameB: 'token_embd.weight' });
  await assert.rejects(mismatch, { code: 'SIZE_MISMATCH' });
  assert.equal((await compareTensors(mixed, halves, 'blk.0.ffn_up_exps.weight', { slice: 2 })).valid, 7 * 96);
});

for (const fixture of modelNames) {
  test(`every function agrees with the reference values of ${fixture}`, async () => {
    const { path, tensors } = modelFixture(fixture);
    const model = await openModel(path);
    for (const [name, { shape, values: all }] of Object.entries(tensors)) {
      const { width, height, depth } = tensorLayout({ shape });
      const slice = depth - 1;
      const values = all.subarray((slice * all.length) / depth);
      const finite = values.filter(Number.isFinite).sort();
      assert.equal((await compareTensors(model, model, name, { slice })).valid, finite.length, name);
      assert.equal(
        (await sliceHistogram(model, name, { slice, range: [-1e40, 1e40] })).total,
        finite.length,
        name,
      );
      const stats = await sliceStats(model, name, { slice });
      assert.equal(stats.valid, finite.length, name);
      if (!values.length) continue;
      assert.ok(Math.fround(stats.min) === finite[0] && Math.fround(stats.max) === finite.at(-1), name);

      const [x, y] = [width >> 2, height >> 2];
      for (const step of [
        { x: 1, y: 1 },
        { x: 3, y: 2 },
      ]) {
        const tile = await readTile(model, name, { slice, x, y, width, height, step });
        assert.deepEqual(
          [tile.width, tile.height],
          [Math.ceil((width - x) / step.x), Math.ceil((height - y) / step.y)],
        );
        const cells = Array.from(tile.values, (_, cell) => {
          const [row, column] = [Math.floor(cell / tile.width), cell % tile.width];
          return values[(y + row * step.y) * width + x + column * step.x];
        });
        // Adding 0 drops the sign of a zero, which Model Optimizer does not keep.
        assert.deepEqual(
          Array.from(tile.values, (value) => value + 0),
          cells.map((value = 0) => value + 0),
          name,
        );
        assert.deepEqual(
          [...tile.mask],
          cells.map((value) => Number(value !== undefined)),
          name,
        );
      }
      const element = await elementAt(model, name, { slice, x, y });
      assert.equal(Math.fround(element.value) + 0, all[element.elementIndex] + 0, name);
    }
    model.close();
  });
}

test('an element says where its block is', async () => {
  const file = ggufFile({
    tensors: [{ name: 't', dtype: 'Q4_K', shape: [2, 4, 512], data: readFixture('types/Q4_K.bin') }],
  });
  assert.deepEqual(await elementAt(await openModel(file.bytes()), 't', { slice: 0, x: 300, y: 2 }), {
    value: readFixture('types/Q4_K.f32', Float32Array)[1324],
    valid: true,
    elementIndex: 1324,
    elementCount: 4096,
    blockIndex: 5,
    indexInBlock: 44,
    tensorByteOffset: 5 * 144,
    fileByteOffset: file.offsets.get('t') + 5 * 144,
    shardIndex: 0,
  });
});

test('leftover cells and non-finite values are kept apart', async () => {
  const model = await holding('F32', Float32Array.of(3, NaN, -Infinity, -0, 1, Infinity, 4));
  const { valid, min, max, mask } = await readTile(model, 't');
  assert.deepEqual([valid, min, max, [...mask]], [7, -0, 4, [1, 1, 1, 1, 1, 1, 1, 0, 0]]);
  assert.equal((await readTile(model, 't', { x: 1, y: 2 })).valid, 0);
  assert.deepEqual(await elementAt(model, 't', { x: 1, y: 2 }), {
    value: NaN,
    valid: false,
    elementIndex: 7,
    elementCount: 7,
  });
  assert.deepEqual(await sliceStats(model, 't', { percentiles: [50, 100] }), {
    valid: 4,
    min: -0,
    max: 4,
    mean: 2,
    std: Math.sqrt(2.5),
    zeroCount: 1,
    nanCount: 1,
    infCount: 2,
    pLower: 2,
    pUpper: 4,
  });
  assert.equal((await compareTensors(model, model, 't')).nonFiniteCount, 3);
  assert.equal((await sliceHistogram(await holding('F32', Float32Array.of(NaN)), 't')).total, 0);
});

test('wide types keep the digits that f32 would lose', async () => {
  const big = 2 ** 40;
  const integers = await holding('I64', BigInt64Array.from([big + 1, big + 3], BigInt));
  assert.equal((await elementAt(integers, 't', { x: 1, y: 0 })).value, big + 3);
  const { mean, std } = await sliceStats(integers, 't');
  assert.deepEqual([mean, std], [big + 2, 1]);
  assert.deepEqual(
    [...(await sliceHistogram(integers, 't', { bins: 4, range: [big, big + 4] })).bins],
    [0, 1, 0, 1],
  );
  assert.equal(
    (await compareTensors(integers, await holding('F32', Float32Array.of(big, big)), 't')).maxError,
    3,
  );
});

test('values beyond f32 stay themselves in statistics, tiles and elements', async () => {
  const huge = await holding('F64', Float64Array.of(1e300, -1e300, 1e300, -1e300));
  const { min, max, mean, std, infCount } = await sliceStats(huge, 't');
  assert.deepEqual([min, max, mean, std, infCount], [-1e300, 1e300, 0, 1e300, 0]);
  const tile = await readTile(huge, 't', { wide: true });
  assert.deepEqual([tile.values, tile.max], [Float64Array.of(1e300, -1e300, 1e300, -1e300), 1e300]);
  const { rmse, cosine } = await compareTensors(huge, await holding('I8', Int8Array.of(1, -1, 1, -1)), 't');
  assert.deepEqual([rmse, cosine], [1e300, 1]);

  const ids = await holding('I32', Int32Array.of(50256, 2 ** 24 + 1));
  assert.deepEqual([...(await readTile(ids, 't', { wide: true })).values], [50256, 2 ** 24 + 1]);
  const longs = await holding('I64', BigInt64Array.of(5n, 2n ** 62n + 1n));
  assert.equal((await elementAt(longs, 't', { x: 1, y: 0 })).integer, 2n ** 62n + 1n);
  assert.deepEqual([...(await readTile(longs, 't', { wide: true })).values], [5, 2 ** 62]);
});

test("a slice's largest error is placed within the tensor", async () => {
  const holdingAt = (index) => holding('F32', new Float32Array(24).fill(1).with(index, 3), [2, 3, 4]);
  const { maxErrorIndex, rmse } = await compareTensors(await holdingAt(2), await holdingAt(17), 't', {
    slice: 1,
  });
  assert.deepEqual([maxErrorIndex, rmse], [17, Math.sqrt(4 / 12)]);
});

test('a tensor of several chunks is covered once, with rising progress', async () => {
  const count = 2100 * 2048;
  const ramp = new Float32Array(count).map((_, index) => index);
  const model = await holding('F32', ramp, [2100, 2048]);
  const zeros = await holding('U8', new Uint8Array(count), [2100, 2048]);
  async function watched(call) {
    const reports = [];
    const result = await call({ onProgress: (progress) => reports.push(progress) });
    assert.ok(
      reports.every(({ loadedBytes }, index) => loadedBytes >= (reports[index - 1]?.loadedBytes ?? 0)),
    );
    assert.equal(reports.at(-1).loadedBytes, reports.at(-1).totalBytes);
    return result;
  }
  const histogram = await watched((options) => sliceHistogram(model, 't', options));
  near(histogram.rangeMin, count / 100, count / 65536);
  assert.equal(histogram.clippedLow, Math.ceil(histogram.rangeMin));
  assert.equal(histogram.total + histogram.clippedLow + histogram.clippedHigh, count);
  near((await sliceStats(model, 't')).std, Math.sqrt((count ** 2 - 1) / 12), 0.1);

  const { rmse, maxError, valid } = await watched((options) => compareTensors(model, zeros, 't', options));
  assert.deepEqual([maxError, valid], [count - 1, count]);
  near(rmse, Math.sqrt(((count - 1) * (2 * count - 1)) / 6), 1e-4);

  const tile = await watched((options) =>
    readTile(model, 't', { ...options, height: 2100, step: { x: 23 } }),
  );
  assert.deepEqual(
    tile.values,
    tile.values.map((_, cell) => Math.floor(cell / 90) * 2048 + (cell % 90) * 23),
  );
});

test('the first tile of a model of over 10 GB takes a few requests and megabytes', async () => {
  const tensors = Array.from({ length: 90 }, (_, layer) => ({
    name: `blk.${layer}.ffn_up.weight`,
    dtype: 'Q4_K',
    shape: [28672, 8192],
  }));
  const file = ggufFile({ tensors });
  assert.ok(file.size > 10e9);
  server.reset();
  server.files['/huge.gguf'] = file;
  const model = await openModel(server.url('/huge.gguf'));
  const tile = await readTile(model, tensors.at(-1).name, { width: 512, height: 512 });
  assert.equal(tile.valid, 512 * 512);
  assert.ok(server.log.length <= 6, `${server.log.length} requests`);
  assert.ok(server.bytesSent <= file.headerSize + 8e6, `${server.bytesSent} bytes`);

  server.reset();
  await readTile(model, tensors[0].name, { width: 8192, height: 28672, step: { x: 256, y: 896 } });
  assert.ok(server.bytesSent <= 32 * 4608, `${server.bytesSent} bytes for 32 rows`);
  model.close();
});

test('statistics are read once, and many calls take turns', async () => {
  const model = await serving('F16', [40, 512, 1024]);
  await server.idle();
  server.reset();
  const [first, second] = await Promise.all([
    sliceStats(model, 't', { slice: 39 }),
    sliceStats(model, 't', { slice: 39 }),
  ]);
  first.mean = 0;
  assert.deepEqual(await sliceStats(model, 't', { slice: 39 }), second);
  assert.equal(server.bytesSent, 2 * 512 * 1024);

  server.reset({ latency: 5 });
  await Promise.all(Array.from({ length: 40 }, (_, slice) => sliceStats(model, 't', { slice })));
  assert.ok(server.peakRequests <= 8, `${server.peakRequests} requests at once`);
  model.close();
});

test('an abort rejects with its reason, frees the requests and spoils no other call', async () => {
  const model = await serving('F16', [8, 1024, 1024]);
  const cell = { slice: 7, x: 0, y: 0 };
  const calls = [
    readTile,
    sliceStats,
    sliceHistogram,
    elementAt,
    (a, name, options) => compareTensors(a, a, name, options),
  ];
  for (const call of calls) {
    const controller = new AbortController();
    server.reset(() => {
      controller.abort(new Error('stop'));
      return { hang: true };
    });
    await assert.rejects(call(model, 't', { ...cell, signal: controller.signal }), /stop/);
    await server.idle();
  }
  server.reset();
  const controller = new AbortController();
  const results = [controller.signal, controller.signal, undefined].map((signal) =>
    sliceStats(model, 't', { slice: 7, signal }),
  );
  controller.abort();
  assert.deepEqual(
    (await Promise.allSettled(results)).map(({ status }) => status),
    ['rejected', 'rejected', 'fulfilled'],
  );
  model.close();
});

test('bad options are refused by name', async () => {
  const refused = [
    [readTile, { x: 256 }, /`x`/],
    [readTile, { y: -1 }, /`y`/],
    [readTile, { width: 1.5 }, /`width`/],
    [readTile, { step: { y: 0 } }, /`step.y`/],
    [readTile, { wide: 1 }, /`wide`/],
    [sliceHistogram, { onProgress: 1 }, /`onProgress`/],
    [sliceStats, { slice: 1 }, /`slice`/],
    [sliceStats, { percentiles: [99, 1] }, /`percentiles`/],
    [sliceHistogram, { bins: 0 }, /`bins`/],
    [sliceHistogram, { range: [0, Infinity] }, /`range`/],
    [sliceHistogram, { range: [-1e308, 1e308] }, /`range`/],
    [elementAt, undefined, /`x`/],
  ];
  for (const [call, options, message] of refused) {
    await assert.rejects(call(mixed, 'output.weight', options), { code: 'INVALID_ARGUMENT', message });
  }
  await assert.rejects(sliceStats(mixed, 'absent'), { code: 'NOT_FOUND' });
  await assert.rejects(sliceStats(await serving(999, [4], new Uint8Array(4)), 't'), {
    code: 'UNSUPPORTED_DTYPE',
  });
  await assert.rejects(readTile(await serving('F16', [2 ** 14, 2 ** 14]), 't', { width: 1e9, height: 1e9 }), {
    code: 'LIMIT_EXCEEDED',
  });
});
