// A host that checks a token and redirects to a signed URL on another origin.
import assert from 'node:assert/strict';
import { after, afterEach, beforeEach, test } from 'node:test';
import { openModel } from 'tensorferry';
import { load } from '../support/loads.mjs';
import { startModelHost, TOKEN } from '../support/model-host.mjs';
import { assertLoaded, MIB, servedBytes, servedFixture, sha256 } from '../support/served-models.mjs';

const model = servedBytes([[6 * MIB], [77], [6 * MIB], [1000]]);
const sharded = servedFixture('safetensors-sharded');
const quantized = servedFixture('ct-w4a16');
const host = await startModelHost({ files: { ...model.files, ...sharded.files, ...quantized.files } });
const url = host.url(model.path);
const headers = { ...TOKEN, 'x-key': 'secret' };

beforeEach(() => host.reset());
afterEach(async () => {
  await host.idle();
  assert.ok(host.cdn.log.every((request) => !request.headers.authorization));
});
after(() => host.close());

test("resolves each file once, and sends the target none of the caller's headers", async () => {
  assertLoaded(await load(url, { headers }), model);
  assert.equal(host.resolves, 1);
  assert.ok(host.cdn.log.length > 2 && host.cdn.log.slice(1).every((request) => !request.headers['x-key']));
  host.reset();
  assertLoaded(await load(host.url(sharded.path), { headers, output: 'f32' }), sharded);
  assert.equal(host.resolves, Object.keys(sharded.files).length);
});

test('resolves again when the target has expired, and then reuses the new one', async () => {
  const opened = await openModel(url, { headers, retries: 0 });
  for (const expected of [1, 2, 3]) {
    for (const name of ['t1', 't3'])
      assert.equal(sha256(await opened.loadTensorToCPU(name)), model.digests[name]);
    assert.equal(host.resolves, expected);
    host.expire();
  }
  opened.close();
});

test('stops reusing targets that are bound to one range', async () => {
  host.reset({ bindRange: true });
  const opened = await openModel(url, { headers, retries: 0 });
  for (const name of ['t1', 't3', 't0'])
    assert.equal(sha256(await opened.loadTensorToCPU(name)), model.digests[name]);
  assert.equal(host.cdn.log.filter(({ status }) => status === 403).length, 1);
  opened.close();
});

test('reports a token that has been revoked, once the target has expired too', async () => {
  const opened = await openModel(url, { headers });
  host.reset({ front: () => ({ status: 401 }) });
  assert.equal(sha256(await opened.loadTensorToCPU('t1')), model.digests.t1);
  host.expire();
  await assert.rejects(opened.loadTensorToCPU('t1'), { code: 'HTTP', status: 401 });
  opened.close();
});

test('never gives the target to a custom fetch that may add the token by itself', async () => {
  const authorizing = (target, init) => fetch(target, { ...init, headers: { ...init.headers, ...TOKEN } });
  assertLoaded(await load(url, { fetch: authorizing }), model);
});

test('looks for nothing beside the target of a Response that was redirected', async () => {
  for (const { path } of [quantized, sharded]) {
    const response = await fetch(host.url(path), { headers: TOKEN });
    host.reset();
    await load(response, { headers });
    assert.deepEqual(host.cdn.log, []);
  }
});
