// One pass over a model's files, for one call or for several that were made together.
import type { Operation } from '../async/operation.js';
import { invalidArgument } from '../errors.js';
import type { ByteSource } from '../source/source.js';
import { Assembly } from './assembly.js';
import { Lanes } from './lanes.js';
import { layOut } from './layout.js';
import { linkFor } from './link.js';
import { type Deliver, type OpenFiles, type Reads, stepsOfSpans, type TransferMode } from './reads.js';

/** The last pass to have claimed each file that can serve only one at a time. */
const turns = new WeakMap<ByteSource, Promise<unknown>>();
/** Those files whose pass waits for its caller. Another that waited for it, from that caller, would never end. */
const heldByCaller = new WeakSet<ByteSource>();

async function readAll(
  reads: Reads,
  files: OpenFiles,
  operation: Operation,
  deliver: Deliver,
  mode: TransferMode,
) {
  // One pass at a time carries a hash on. Others read only their own bytes, and then wait for its verdict.
  // None may wait for a pass that waits for its caller, so that one hashes without a claim.
  const releases: (() => void)[] = [];
  const own = new Map(files);
  for (const [index, file] of files) {
    const { hashing } = file;
    if (!hashing?.until || mode.waitsForCaller) continue;
    const release = hashing.hash.lead();
    if (release) releases.push(release);
    else own.set(index, { ...file, hashing: { ...hashing, until: 0 } });
  }
  try {
    const canGoBack = [...files.values()].every(({ source }) => source.seekable);
    const inOrder = !!mode.ordered && !mode.sequential && canGoBack;
    const stepOf = stepsOfSpans(reads);
    const link = linkFor(reads, stepOf.length, own, mode);
    const stretches = layOut(reads, stepOf, own, link, { ...mode, ordered: inOrder });
    const assembly = new Assembly(reads, stepOf);
    await new Lanes(stretches, own, link, assembly, operation, (ready) =>
      deliver({ ...ready, inOrder }),
    ).read();
  } finally {
    for (const release of releases) release();
  }
}

/** Delivers every step, once earlier passes are done with the files that are read only forwards. */
export async function runPass(
  reads: Reads,
  files: OpenFiles,
  operation: Operation,
  deliver: Deliver,
  mode: TransferMode,
): Promise<void> {
  const exclusive = [...files.values()].map(({ source }) => source).filter(({ seekable }) => !seekable);
  if (!exclusive.length) return readAll(reads, files, operation, deliver, mode);
  const held = exclusive.find((source) => heldByCaller.has(source));
  if (held) {
    const message =
      'The source is a stream that an iterator is still reading. Finish or leave that loop first.';
    throw invalidArgument(message, { file: held.name });
  }
  const earlier = Promise.allSettled(exclusive.map((source) => turns.get(source)));
  const reading = operation.until(earlier).then(async () => {
    await readAll(reads, files, operation, deliver, mode);
    // The rest of a stream can be hashed only while it is this pass's turn.
    for (const { source, hashing } of files.values())
      if (hashing?.due && exclusive.includes(source)) await hashing.hash.verify(operation.signal);
  });
  const turnEnded = Promise.allSettled([earlier, reading]).then(() => {});
  const holding = mode.waitsForCaller ? exclusive : [];
  for (const source of exclusive) turns.set(source, turnEnded);
  for (const source of holding) heldByCaller.add(source);
  try {
    await reading;
  } finally {
    for (const source of holding) heldByCaller.delete(source);
  }
}
