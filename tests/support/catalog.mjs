// Helpers for the tests of opening a model.
import assert from 'node:assert/strict';
import { File } from 'node:buffer';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { openModel } from 'tensorferry';
import { modelFixture } from './fixtures.mjs';
import { startServer } from './server.mjs';
import { safetensorsFile } from './writers.mjs';

/** Opens a model and closes it again, which leaves its metadata and tensors readable. */
export async function listModel(source, options) {
  const model = await openModel(source.bytes && source.read ? source.bytes() : source, options);
  model.close();
  return model;
}

export async function namesAndWarnings(source, options) {
  const warnings = [];
  const { tensors } = await listModel(source, { ...options, onWarning: (text) => warnings.push(text) });
  return { names: [...tensors.keys()], warnings };
}

/** A safetensors file with a small tensor of each name. */
export const holding = (...names) =>
  safetensorsFile({ tensors: names.map((name) => ({ name, dtype: 'F32', shape: [2] })) });

/** What two openings of one model must agree on. */
export const contents = ({ format, metadata, tensors }) => ({
  format,
  metadata: new Map(metadata),
  tensors: [...tensors],
});

export const refuses = (source, code, message, context = {}) =>
  assert.rejects(listModel(source), { name: 'TensorFerryError', code, message, ...context });

export function assertProblem(tensor, message) {
  assert.equal(tensor.problem?.code, 'UNSUPPORTED_DTYPE');
  assert.match(tensor.problem.message, message);
}

/** A fixture model's own files, as name to bytes. */
export function fixtureFiles(name) {
  const { folder } = modelFixture(name);
  const names = readdirSync(folder).filter((file) => !file.startsWith('expected.'));
  return Object.fromEntries(names.map((file) => [file, readFileSync(join(folder, file))]));
}

const toContent = (value) =>
  typeof value === 'string' || ArrayBuffer.isView(value) ? value : (value.bytes?.() ?? JSON.stringify(value));

/** Name to bytes, text, a written file or a JSON value, as the files that a user drops. Undefined ones are left out. */
export const dropped = (files) =>
  Object.entries(files).flatMap(([name, value]) =>
    value === undefined ? [] : new File([toContent(value)], name),
  );

/** The same, as the `files` of a test server. */
export const served = (files) =>
  Object.fromEntries(
    Object.entries(files).map(([name, value]) => [`/${name}`, value.read ? value : toContent(value)]),
  );

/** A server of such files that closes with the test. `put` replaces them. */
export async function serve(t, files, behaviour) {
  const server = await startServer({ files: served(files), behaviour });
  t.after(server.close);
  return Object.assign(server, { put: (others) => Object.assign(server, { files: served(others) }) });
}

/** A stream of `bytes` in chunks of `nextSize()`. */
export function streamOf(bytes, nextSize) {
  let position = 0;
  return new ReadableStream({
    pull(controller) {
      if (position >= bytes.length) return controller.close();
      const start = position;
      position += nextSize();
      controller.enqueue(new Uint8Array(bytes.subarray(start, position)));
    },
  });
}

/** Whole numbers from 1 to `limit`, the same for a seed. */
export function seededSizes(seed, limit) {
  let state = seed;
  return () => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return 1 + ((state >>> 8) % limit);
  };
}
