// Models to put on a test server, each with the SHA-256 that `loads.mjs` must report for its tensors.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { modelFixture } from './fixtures.mjs';
import { seededBytes } from './server.mjs';
import { rawSafetensorsFile } from './writers.mjs';

export const MIB = 1 << 20;
export const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');

/** A fixture under `/name/`, to be decoded to f32. */
export function servedFixture(name) {
  const { folder, open, tensors } = modelFixture(name);
  const names = readdirSync(folder).filter((file) => !file.startsWith('expected.'));
  return {
    path: `/${name}/${open}`,
    files: Object.fromEntries(names.map((file) => [`/${name}/${file}`, readFileSync(join(folder, file))])),
    output: 'f32',
    digests: Object.fromEntries(Object.entries(tensors).map(([key, { values }]) => [key, sha256(values)])),
  };
}

/** A safetensors file of seeded U8 tensors `t0`, `t1`, … with the given shapes, to be loaded as stored. */
export function servedBytes(
  shapes,
  { seed = 1, headerBytes = 1024, path = '/bytes/model.safetensors' } = {},
) {
  const header = {};
  const tensors = {};
  let offset = 0;
  for (const [index, shape] of shapes.entries()) {
    const size = shape.reduce((a, b) => a * b);
    tensors[`t${index}`] = seededBytes(size, seed * 1000 + index);
    header[`t${index}`] = { dtype: 'U8', shape, data_offsets: [offset, offset + size] };
    offset += size;
  }
  const start = rawSafetensorsFile(JSON.stringify(header).padEnd(headerBytes - 8)).bytes();
  const bytes = Buffer.concat([start, ...Object.values(tensors)]);
  const digests = Object.fromEntries(Object.entries(tensors).map(([name, data]) => [name, sha256(data)]));
  return { path, files: { [path]: bytes }, output: 'raw', digests, bytes, tensors };
}

/** Checks that a load delivered exactly the model's tensors, or those in `names`. */
export function assertLoaded(outcome, model, names = Object.keys(model.digests)) {
  assert.equal(outcome.error, undefined);
  assert.deepEqual(outcome.digests, Object.fromEntries(names.map((name) => [name, model.digests[name]])));
  return outcome;
}

/** Calls an export of a module in a page. */
export function callInPage(page, module, name, ...values) {
  return page.evaluate(
    async ([path, key, rest]) => (await import(path))[key](...rest),
    [module, name, values],
  );
}

export const LOADS = '/tests/support/loads.mjs';

export function loadInPage(page, server, model, options) {
  return callInPage(page, LOADS, 'load', server.url(model.path), { output: model.output, ...options });
}

/** The byte offset that a logged request starts at. */
export const rangeStart = ({ headers }) => Number(/\d+/.exec(headers.range ?? '0')[0]);
