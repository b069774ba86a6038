// Paths, blobs and bytes in hand.
import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { mkdir, rename, rm, symlink, utimes, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { seededBytes } from '../support/server.mjs';
import {
  checkRandomAccess,
  FILE,
  folder,
  HEADER,
  never,
  newSlab,
  open,
  readHeader,
  readRange,
  resolveOrigin,
  url,
} from '../support/sources.mjs';

async function saved(name, bytes = FILE) {
  await writeFile(join(folder, name), bytes);
  return join(folder, name);
}

test('all give the same bytes', async () => {
  const path = await saved('plain #1.bin');
  const padded = new Uint8Array([0, ...FILE, 0]);
  for (const source of [
    path,
    pathToFileURL(path),
    pathToFileURL(path).href,
    new Blob([FILE]),
    [new File([FILE], 'a')],
    new Uint8Array(FILE).buffer,
    new DataView(padded.buffer, 1, FILE.length),
    `data:;base64,${FILE.toString('base64')}`,
  ]) {
    await checkRandomAccess(await open(source));
  }
});

test('bytes in hand are not copied', async () => {
  assert.equal((await (await open(FILE)).open(5, 9, never).read(newSlab(), 4)).buffer, FILE.buffer);
});

test('anything else is refused', async () => {
  for (const source of [undefined, null, '', 7, {}, [], ['a'], 'ftp://127.0.0.1/a', 'http://']) {
    await assert.rejects(resolveOrigin(source), { code: 'INVALID_ARGUMENT' });
  }
  await assert.rejects(resolveOrigin(url, { retries: NaN }), { code: 'INVALID_ARGUMENT' });
  await assert.rejects(resolveOrigin(join(folder, 'none')), { code: 'NOT_FOUND', file: 'none' });
});

test('a snapshot folder of links works', async () => {
  const snapshot = join(folder, 'snapshot');
  await mkdir(join(snapshot, 'sub'), { recursive: true });
  await symlink(await saved('blob1'), join(snapshot, 'model.bin'));
  await symlink(await saved('blob2', '{}'), join(snapshot, 'config.json'));
  assert.deepEqual((await resolveOrigin(snapshot)).listing, ['config.json', 'model.bin']);
  const origin = await resolveOrigin(join(snapshot, 'model.bin'));
  assert.equal(`${await readRange(await origin.sibling('config.json'), 0, 9)}`, '{}');
  await assert.rejects(origin.sibling('blob2'), { code: 'NOT_FOUND' });
});

test('hundreds of open files hold few descriptors, and none afterwards', async () => {
  const path = await saved('many.bin');
  const count = () => readdirSync('/dev/fd').length;
  const before = count();
  let peak = 0;
  const read = async () => {
    await (await open(path)).open(0, 99, never).read(newSlab(), 9);
    peak = Math.max(peak, count());
  };
  await Promise.all(Array.from({ length: 300 }, read));
  assert.ok(peak < before + 20 && count() <= before);
});

test('a file that is rewritten, cut, replaced or deleted is noticed', async () => {
  for (const change of [
    (path) => writeFile(path, seededBytes(FILE.length, 2)).then(() => utimes(path, 1, 1)),
    (path) => writeFile(path, 'short'),
    async (path) => rename(await saved('other.bin'), path),
    (path) => rm(path),
  ]) {
    const path = await saved('changing.bin');
    const source = await readHeader(await open(path));
    await change(path);
    await assert.rejects(readRange(source, HEADER, 9000), { code: 'SOURCE_CHANGED' });
  }
});
