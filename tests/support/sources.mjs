// The byte sources without the rest of the package, a server with one file, and ways to read it.
import assert from 'node:assert/strict';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, beforeEach } from 'node:test';
import { importInternals } from './internals.mjs';
import { seededBytes, startServer } from './server.mjs';

export const { resolveOrigin, setPathOpener, openPath, isAbsent } = await importInternals(
  'source/origin',
  'source/failures',
  'node/files',
);
export const folder = await mkdtemp(join(tmpdir(), 'tensorferry-'));
setPathOpener(openPath);

export const FILE = seededBytes(300_000);
export const HEADER = 1000;
export const server = await startServer();
export const url = server.url('/repo/model.bin');
export const never = new AbortController().signal;
export const newSlab = () => ({ buffer: new ArrayBuffer(0) });
export const open = async (source, options) =>
  (await resolveOrigin(source, { onWarning() {}, ...options })).entry;
export const same = (actual, expected) => assert.ok(Buffer.from(actual).equals(expected), 'the bytes differ');
export const nth = (faults) => (request) => faults[request.index];

beforeEach(() => {
  server.reset();
  server.files = { '/repo/model.bin': FILE };
});
after(() => Promise.all([server.close(), rm(folder, { recursive: true })]));

export async function readRange(source, start, end, { window = 40_000, signal = never } = {}) {
  const cursor = source.open(start, end, signal);
  const slab = newSlab();
  const parts = [];
  try {
    do parts.push(Buffer.from(await cursor.read(slab, window)));
    while (parts.at(-1).length === window);
  } finally {
    cursor.close();
  }
  return Buffer.concat(parts);
}

/** Reads a header as the loader does: a first guess, then a longer one from the start. */
export async function readHeader(source) {
  for (const [end, atLeast] of [
    [4096, 8],
    [16_384, 6000],
  ]) {
    const cursor = source.open(0, end, never);
    const bytes = await cursor.read(newSlab(), end, atLeast).finally(cursor.close);
    assert.ok(bytes.length >= atLeast && bytes.length <= end);
    same(bytes, FILE.subarray(0, bytes.length));
  }
  source.accept(HEADER);
  return source;
}

export async function checkLoad(source) {
  await readHeader(source);
  same(await readRange(source, HEADER, 100_000), FILE.subarray(HEADER, 100_000));
  same(await readRange(source, 150_001, FILE.length), FILE.subarray(150_001));
}

export async function checkRandomAccess(source) {
  await checkLoad(source);
  same(await readRange(source, 20_000, 20_003), FILE.subarray(20_000, 20_003));
  same(await readRange(source, 250_000, Infinity), FILE.subarray(250_000));
  assert.equal((await readRange(source, FILE.length, FILE.length + 9)).length, 0);
  assert.equal(source.size, FILE.length);
  source.close();
}
