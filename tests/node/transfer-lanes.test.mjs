// The transfer alone, over sources that record what is asked of them, with loads too large for a server in a test.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate as nextTask, setTimeout as sleep } from 'node:timers/promises';
import { seeded } from '../support/compare.mjs';
import { importInternals } from '../support/internals.mjs';
import { until } from '../support/server.mjs';

const { transferReads, Operation } = await importInternals('transfer/transfer', 'async/operation');
const MIB = 2 ** 20;
/** Only every so many bytes are written and compared. */
const STRIDE = 4099;
const byteAt = (file, offset) => 1 + ((offset / STRIDE + file * 7) % 251);

function forMarks(start, length, visit) {
  for (let offset = Math.ceil(start / STRIDE) * STRIDE; offset < start + length; offset += STRIDE)
    visit(offset);
}

/** A file behind a link with latency. `wait` is awaited before each read. */
function recordingFile(file, { size = 2 ** 40, seekable = true, wait = nextTask, hashed } = {}) {
  const cursors = [];
  const open = (start, end, signal) => {
    const cursor = { start, end, position: start, closed: false };
    if (!seekable) assert.ok(cursors.every((earlier) => earlier.closed && earlier.position <= start));
    cursors.push(cursor);
    return {
      async read(slab, length) {
        await wait(cursor);
        signal.throwIfAborted();
        assert.ok(!cursor.closed && cursor.position + length <= end);
        if (slab.buffer.byteLength < length) slab.buffer = new ArrayBuffer(length);
        const bytes = new Uint8Array(slab.buffer, 0, length);
        forMarks(
          cursor.position,
          length,
          (offset) => (bytes[offset - cursor.position] = byteAt(file, offset)),
        );
        cursor.position += length;
        return bytes;
      },
      close: () => (cursor.closed = true),
    };
  };
  const source = { name: `file${file}`, size, seekable, remote: true, scheduler: { latency: 100 }, open };
  const hash = {
    inner: source,
    position: 0,
    lead: () => () => {},
    openKept() {},
    feed(offset, { length }) {
      assert.ok(offset <= hash.position, 'the hash is fed without a gap');
      hash.position = Math.max(hash.position, offset + length);
    },
    verify: async () => assert.equal(hash.position, size),
  };
  return {
    cursors,
    source: async () => source,
    hashing: async () => (hashed ? { hash, until: Infinity, due: true } : undefined),
  };
}

/** Transfers steps, each a list of `[input, file, offset, size]`, and checks that each gets its bytes once. */
async function transfer(files, steps, mode, onSteps) {
  const spans = steps.flat();
  const column = (Type, index) => Type.from(spans, (span) => span[index]);
  let count = 0;
  const reads = {
    firstSpan: Uint32Array.from([0, ...steps.map(({ length }) => (count += length))]),
    input: column(Uint8Array, 0),
    file: column(Uint32Array, 1),
    offset: column(Float64Array, 2),
    size: column(Uint32Array, 3),
    tensorOf: String,
  };
  const delivered = [];
  const deliver = async (ready) => {
    await onSteps?.(ready.steps);
    const views = ready.bytes.values();
    for (const step of ready.steps) {
      let view;
      let at = 0;
      steps[step].forEach(([input, file, start, size], i) => {
        if (input !== steps[step][i - 1]?.[0]) [view, at] = [views.next().value, 0];
        forMarks(start, size, (offset) => assert.equal(view[at + offset - start], byteAt(file, offset)));
        at += size;
        if (input !== steps[step][i + 1]?.[0]) assert.equal(view.length, at);
      });
      delivered.push(step);
    }
  };
  await Operation.run([], (operation) => transferReads(files, reads, operation, deliver, mode));
  assert.deepEqual(
    delivered.toSorted((a, b) => a - b),
    [...steps.keys()],
  );
  assert.ok(files.every(({ cursors }) => cursors.every(({ closed }) => closed)));
  return delivered;
}

const contiguous = (count, size = 2 * MIB) =>
  Array.from({ length: count }, (_, i) => [[0, 0, i * size, size]]);
const bytesRead = ({ cursors }) => cursors.reduce((sum, { start, position }) => sum + position - start, 0);
const openCursors = ({ cursors }) => cursors.filter(({ closed }) => !closed);

test('random steps, with companions, gaps and overlaps, get their bytes in every mode', async () => {
  for (let seed = 1; seed <= 150; seed++) {
    const random = seeded(seed * 7919);
    const ends = Array(1 + random(3)).fill(0);
    const place = (input, longest) => {
      const file = random(9) ? seed % ends.length : random(ends.length);
      const offset = Math.max(
        ends[file] + [0, 0, 0, 0, random(999), random(9 * MIB), -random(MIB)][random(7)],
        0,
      );
      const size = 1 + random(longest);
      ends[file] = Math.max(ends[file], offset + size);
      return [input, file, offset, size];
    };
    const longest = [3000, 2 * MIB, 2 * MIB, 6 * MIB][random(4)];
    const steps = Array.from({ length: 1 + random(80) }, () => [
      place(0, longest),
      ...(random(9) ? [] : [place(0, longest)]),
    ]);
    const shared = place(2, 9000);
    if (random(2)) for (const step of steps) step.push(place(1, longest / 8), ...(random(2) ? [shared] : []));
    if (random(2)) steps.sort(() => random(3) - 1);
    const wait = () => (random(9) ? nextTask() : sleep(1));
    const files = ends.map((end, i) =>
      recordingFile(i, {
        size: end + random(2) * random(20 * MIB),
        wait,
        seekable: !!random(6),
        hashed: !random(3) && steps.some(([[, file]]) => file === i),
      }),
    );
    const mode = [{}, { ordered: true }, { sequential: true }, { sparing: true }, { waitsForCaller: true }][
      random(5)
    ];
    await transfer(files, steps, mode, wait).catch((cause) =>
      assert.fail(new Error(`seed ${seed}`, { cause })),
    );
  }
});

test('a gigabyte takes five requests at once, and no byte is read twice', async () => {
  const file = recordingFile(0);
  let peak = 0;
  await transfer([file], contiguous(500), {}, () => (peak = Math.max(peak, openCursors(file).length)));
  assert.deepEqual([file.cursors.length, peak, bytesRead(file)], [5, 5, 1000 * MIB]);
});

test('the next request is sent before the last has ended', async () => {
  const file = recordingFile(0);
  await transfer([file], contiguous(1000), {}, () => {
    if (file.cursors.length < 10) assert.ok(openCursors(file).length >= 5);
  });
  assert.equal(file.cursors.length, 10);
});

test('a reader that stalls has every long request hung up, with little read ahead', async () => {
  const file = recordingFile(0);
  let stalled = false;
  await transfer([file], contiguous(500), { waitsForCaller: true }, async () => {
    if (stalled) return;
    stalled = true;
    await until(() => !openCursors(file).length);
    assert.ok(bytesRead(file) <= 32 * MIB);
  });
  assert.equal(bytesRead(file), 1000 * MIB);
});

test('a slow connection does not keep its share to itself', async () => {
  const isSlow = ({ start }) => !start && file.cursors.length <= 5;
  const file = recordingFile(0, { wait: (cursor) => (isSlow(cursor) ? sleep(300) : nextTask()) });
  await transfer([file], contiguous(250), {});
  assert.ok(file.cursors[0].position < file.cursors[0].end);
  assert.equal(bytesRead(file), 500 * MIB);
});

test('30 layers come in the order asked for, whatever the order of the file', async () => {
  const layers = Array.from({ length: 30 }, (_, k) => k);
  for (const inFile of [layers, layers.toReversed(), layers.toSorted()]) {
    const steps = layers.flatMap((k) =>
      contiguous(16).map(([[, , offset, size]]) => [[0, 0, inFile.indexOf(k) * 32 * MIB + offset, size]]),
    );
    const file = recordingFile(0);
    const delivered = await transfer([file], steps, { ordered: true });
    for (const k of layers)
      assert.ok(delivered.findLastIndex((step) => step >> 4 === k) < (k + 5) * 16, `layer ${k}`);
    assert.ok(file.cursors.length <= 60, `${file.cursors.length} requests`);
  }
});

test('a sequential transfer keeps to file order, with companions before or after', async () => {
  for (const scalesAt of [0, 300 * MIB]) {
    const steps = contiguous(100).map(([[, , offset, size]], i) => [
      [0, 0, 20 * MIB + offset, size],
      [1, 0, scalesAt + i * 200_000, 200_000],
    ]);
    assert.deepEqual(await transfer([recordingFile(0)], steps, { sequential: true }), [...steps.keys()]);
  }
});

test('companions that lie far from their weights are held only for the weights to come', async () => {
  const file = recordingFile(0);
  const steps = contiguous(500).map(([weights], i) => [weights, [1, 0, 2 ** 31 + i * (MIB / 4), MIB / 4]]);
  let used = 0;
  await transfer([file], steps, {}, ({ length }) => {
    const fetched = bytesRead({ cursors: file.cursors.filter(({ start }) => start >= 2 ** 31) });
    assert.ok(fetched - used <= 36 * MIB, `${(fetched - used) / MIB} MiB are held`);
    used += (length * MIB) / 4;
  });
});
