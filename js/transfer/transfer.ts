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
    : runTogether(files, reads, open, operation, deliver, mode));
  for (const file of open.values()) {
    await checkSize(file);
    if (file.hashing?.due) await file.hashing.hash.verify(operation.signal);
  }
  await operation.until(Promise.all([...open.values()].map(({ source }) => source.settled?.())));
}
