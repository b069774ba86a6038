// What depends on the browser's own connections: six to an HTTP/1.1 origin, and many streams on one with HTTP/2.
import assert from 'node:assert/strict';
import { after, afterEach, test } from 'node:test';
import { launchBrowser } from '../support/browser.mjs';
import { startModelHost, TOKEN } from '../support/model-host.mjs';
import { assertLoaded, loadInPage, MIB, servedBytes, sha256 } from '../support/served-models.mjs';
import { seededBytes, startServer, until } from '../support/server.mjs';
import { safetensorsFile } from '../support/writers.mjs';

const [browser, server, host, http2Host] = await Promise.all([
  launchBrowser({ persistent: true, args: ['--ignore-certificate-errors'] }),
  startServer(),
  startModelHost(),
  startModelHost({ http2: true }),
]);
const { page } = browser;
afterEach(async () => {
  await Promise.all([server.idle(), host.idle(), http2Host.idle()]);
  assert.deepEqual(browser.pageErrors.splice(0), []);
});
after(() => Promise.all([browser, server, host, http2Host].map((one) => one.close())));

const bytesFile = (count, size) =>
  safetensorsFile({
    tensors: Array.from({ length: count }, (_, i) => ({ name: `t${i}`, dtype: 'U8', shape: size })),
  });

test('no call times out while it only waits for a connection', async () => {
  server.files['/far-apart'] = bytesFile(200, [1024, 1024]);
  server.reset({ latency: 100 });
  const count = await page.evaluate(async (url) => {
    const { openModel } = await import('tensorferry');
    const device = await (await navigator.gpu.requestAdapter()).requestDevice();
    // The queue takes over three seconds to clear.
    const model = await openModel(url, { stallTimeout: 2000, retries: 0 });
    const calls = [...model.tensors.keys()].map((name) =>
      model.loadTensorToGPU(name, { device, output: 'raw', rows: [5, 6] }),
    );
    return (await Promise.all(calls).finally(() => device.destroy())).length;
  }, server.url('/far-apart'));
  assert.deepEqual([count, server.log.length], [200, 201]);
});

for (const [name, headers] of Object.entries({
  'may be stored': {},
  'may not': { 'cache-control': 'no-store' },
})) {
  test(`paused iterators give way to a row read, and then go on, where replies ${name}`, {
    timeout: 100_000,
  }, async () => {
    const file = bytesFile(600, [1024, 1024]);
    server.files['/large'] = file;
    server.reset({ headers, latency: 30 });
    const found = await page.evaluate(async (url) => {
      const { openModel } = await import('tensorferry');
      const model = await openModel(url, { stallTimeout: Infinity });
      const iterators = Array.from({ length: 7 }, () => model.streamToCPU({ filter: () => true }));
      for (const iterator of iterators) await iterator.next();
      const row = await model.loadTensorToCPU('t300', { rows: [7, 8] });
      const later = [];
      for (let i = 0; i < 40; i++) later.push((await iterators[0].next()).value);
      model.close();
      return { row: [...row], later: later.map(({ name, data }) => [name, data.at(-1)]) };
    }, server.url('/large'));
    const start = file.offsets.get('t300') + 7 * 1024;
    assert.deepEqual(found.row, [...file.read(start, start + 1024)]);
    for (const [tensor, last] of found.later) {
      const end = file.offsets.get(tensor) + MIB;
      assert.equal(last, file.read(end - 1, end)[0]);
    }
  });
}

test('the first request leaves while the WebAssembly is still downloading', async () => {
  const model = servedBytes([[1000]]);
  Object.assign(server.files, model.files);
  for (const cache of [false, true]) {
    server.reset();
    const tab = await browser.newPage();
    await tab.route('**/*.wasm', (route) =>
      until(() => server.log.length).then(
        () => route.continue(),
        () => route.abort(),
      ),
    );
    assertLoaded(await loadInPage(tab, server, model, { cache }), model);
    assert.equal(server.log.filter(({ headers }) => headers.range.startsWith('bytes=0-')).length, 1);
    await tab.close();
  }
});

test('a signed URL is reused, and is replaced when its refusal is hidden by CORS', async () => {
  const model = servedBytes([[5 * MIB], [5 * MIB]]);
  Object.assign(host.files, model.files);
  assertLoaded(await loadInPage(page, host, model, { headers: TOKEN }), model);
  assert.equal(host.resolves, 1);
  assert.ok(host.cdn.log.every(({ method, headers }) => method === 'GET' && !headers.authorization));
  host.reset({ bindRange: true, hideRefusals: true });
  assertLoaded(await loadInPage(page, host, model, { headers: TOKEN, retries: 0 }), model);
});

const ROWS = 128_000;
const TABLE = safetensorsFile({
  tensors: [
    { name: 'table.weight', dtype: 'U32', shape: [ROWS, 896] },
    { name: 'table.scales', dtype: 'F16', shape: [ROWS, 112] },
    { name: 'table.biases', dtype: 'F16', shape: [ROWS, 112] },
  ],
});
const ROW_BYTES = 896 * 4 + 2 * 112 * 2;
const INDICES = Array.from(new Uint32Array(seededBytes(4 * 64).buffer), (word) => word % ROWS);

for (const cache of [false, true]) {
  test(`64 rows with companions cost two round trips and few bytes over HTTP/2${cache ? ', with the cache' : ''}`, async () => {
    http2Host.files['/table'] = TABLE;
    http2Host.reset();
    const options = { headers: TOKEN, cache, config: { quantization: { group_size: 64, bits: 4 } } };
    await page.evaluate(
      async ([url, options]) => {
        globalThis.table = await (await import('tensorferry')).openModel(url, options);
      },
      [http2Host.url('/table'), options],
    );
    // A request belongs to a later round trip if it was sent after a reply of the current one.
    const roundTrips = [];
    const count = () => {
      if (roundTrips.at(-1)?.status ?? !roundTrips.length) roundTrips.push(http2Host.cdn.log.at(-1));
      return { latency: 1500 };
    };
    http2Host.reset({ cdn: count });
    const read = (options) =>
      page.evaluate(async (all) => {
        const arrays = [];
        for (const options of all)
          arrays.push(
            ...(await table.loadTensorToCPU('table.weight', options)).filter((_, i) => i % 512 === 0),
          );
        return arrays;
      }, options);
    const scattered = await read([{ rowIndices: INDICES }]);
    assert.ok(roundTrips.length <= 2, `${roundTrips.length} round trips`);
    assert.ok(http2Host.cdn.bytesSent <= 2 * 64 * ROW_BYTES + MIB / 4, `${http2Host.cdn.bytesSent} bytes`);
    assert.equal(http2Host.resolves, 0);
    http2Host.reset();
    const oneByOne = await read(INDICES.map((row) => ({ rows: [row, row + 1] })));
    assert.equal(sha256(`${scattered}`), sha256(`${oneByOne}`));
    await page.evaluate(() => table.close());
  });
}
