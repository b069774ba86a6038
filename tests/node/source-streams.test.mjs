import assert from 'node:assert/strict';
import { test } from 'node:test';

import {
  checkLoad,
  FILE,
  HEADER,
  open,
  readHeader,
  readRange,
  same,
  server,
  url,
} from '../support/sources.mjs';

function chunked(size, extra) {
  let at = 0;
  const pull = (controller) => {
    if (at >= FILE.length) return controller.close();
    controller.enqueue(new Uint8Array(FILE.subarray(at, at + size)));
    at += size;
  };
  return new ReadableStream({ pull, ...extra });
}

test('give the same bytes for any chunking, and cannot go back', async () => {
  const streams = [333, 65_536, FILE.length].flatMap((size) => [
    chunked(size),
    chunked(size, { type: 'bytes' }),
  ]);
  for (const stream of [...streams, await fetch(url), new Response(FILE)]) {
    const source = await open(stream);
    await checkLoad(source);
    for (const start of [HEADER, 200_000]) {
      await assert.rejects(readRange(source, start, start + 1), {
        code: 'INVALID_ARGUMENT',
        message: /go back/,
      });
    }
  }
});

test('end with a short read', async () => {
  const source = await open(chunked(999, { type: 'bytes' }));
  same(await readRange(source, 0, Infinity), FILE);
  assert.equal(source.size, FILE.length);
});

test('are cancelled by close and by abort', async () => {
  server.reset({ stallAfter: 50_000 });
  (await open(await fetch(url))).close();
  (await readHeader(await open(await fetch(url)))).close();
  const abort = new AbortController();
  const reading = readRange(await readHeader(await open(await fetch(url))), 49_000, 99_000, abort);
  abort.abort('stop');
  await assert.rejects(reading, (error) => error === 'stop');
  await server.idle();
});

test('report a failure', async () => {
  await assert.rejects(open(await fetch(server.url('/none'))), { code: 'NOT_FOUND', status: 404 });
  const broken = new ReadableStream({ pull: (controller) => controller.error(new Error('gone')) });
  await assert.rejects(readRange(await open(broken), 0, 9), { code: 'NETWORK' });
  const text = new ReadableStream({ pull: (controller) => controller.enqueue('text') });
  await assert.rejects(readRange(await open(text), 0, 9), { code: 'INVALID_ARGUMENT' });
});
