// Brings each step of a load its bytes, with few requests and in bounded memory.
import type { Operation } from '../async/operation.js';
import { wrongSize } from '../source/failures.js';
import { runPass } from './pass.js';
import {
  at,
  type Deliver,
  type ModelFile,
  type Need,
  type OpenFile,
  type OpenFiles,
  type Reads,
  spanCount,
  spanEnd,
  type TransferMode,
} from './reads.js';
import { runTogether } from './together.js';
import type { Work } from './work.js';

export type { ModelFile, Reads, Ready, TransferMode } from './reads.js';

async function openFiles(files: readonly ModelFile[], reads: Reads): Promise<OpenFiles> {
  const needs = new Map<number, Need>();
  let need: Need | undefined;
  for (let span = 0, count = spanCount(reads); span < count; span++) {
    const index = at(reads.file, span);
    if (!need || index !== reads.file[span - 1]) {
      need = needs.get(index) ?? { bytes: 0, end: 0 };
      needs.set(index, need);
    }
    need.bytes += at(reads.size, span);
    need.end = Math.max(need.end, spanEnd(reads, span));
  }
  const open = new Map<number, OpenFile>();
  for (const [index, need] of needs) {
    const file = at(files, index);
    const hashing = await file.hashing?.(need);
    const source = hashing?.hash.inner ?? (await file.source());
    if (file.size !== undefined) source.expectSize?.(file.size);
    open.set(index, { source, hashing, statedSize: file.size });
  }
  return open;
}

async function checkSize({ source, statedSize }: OpenFile): Promise<void> {
  const error = wrongSize(source.name, source.size, statedSize);
  if (!error) return;
  await source.reject?.();
  throw error;
}

/**
 * Calls `deliver` with steps whose bytes have arrived, until all have. It then checks the hashes that are due, and
 * waits until a cache has stored what was read. Nothing is being delivered any more when it settles.
 */
export async function transferReads(
  files: readonly ModelFile[],
  reads: Reads,
  operation: Operation,
  deliver: Deliver,
  mode: TransferMode = {},
): Promise<void> {
  if (!spanCount(reads)) return;
  const open = await operation.until(openFiles(files, reads));
  const isAlone = mode.ordered || mode.sequential || mode.waitsForCaller;
  await (isAlone
    ? runPass(reads, open, operation, deliver, mode)
    : runTogether(files, reads, open, operation, deliver));
  for (const file of open.values()) {
    await checkSize(file);
    if (file.hashing?.due) await file.hashing.hash.verify(operation.signal);
  }
  await operation.until(Promise.all([...open.values()].map(({ source }) => source.settled?.())));
}

/** A transfer for steps that are objects. */
export function transfer<W extends Work>(
  files: readonly ModelFile[],
  works: W[],
  operation: Operation,
  run: (ready: W[]) => Promise<void>,
  waitsForCaller: boolean,
): Promise<void> {
  const spans = works.flatMap(({ wanted }) =>
    wanted.flatMap((run, input) => run.map((span) => ({ ...span, input }))),
  );
  let count = 0;
  const reads = {
    firstSpan: Uint32Array.from([0, ...works.map(({ wanted }) => (count += wanted.flat().length))]),
    input: Uint8Array.from(spans, ({ input }) => input),
    file: Uint32Array.from(spans, ({ shardIndex }) => shardIndex),
    offset: Float64Array.from(spans, ({ offset }) => offset),
    size: Uint32Array.from(spans, ({ size }) => size),
    tensorOf: (step: number) => at(works, step).tensor,
  };
  return transferReads(
    files,
    reads,
    operation,
    ({ steps, bytes }) => {
      const views = bytes.values();
      const ready = steps.map((step) => at(works, step));
      for (const work of ready)
        for (const _ of work.wanted) work.bytes.push(views.next().value as Uint8Array);
      return run(ready);
    },
    { waitsForCaller },
  );
}
