// The memory in which cursors hold blocks, shared by all files.
import type { Slab } from '../source/source.js';
import type { Blocks } from './blocks.js';

/** Memory for one block. With an `owner`, it holds the `length` bytes of that file's block `index`. */
export interface Frame extends Slab {
  owner?: Blocks | undefined;
  index: number;
  length: number;
}

const MAX_SPARES = 4;
/** Two frames let a lone cursor read ahead. Several cursors overlap their waits with one each. */
const READ_AHEAD_BELOW = 3;

let framesInUse = 0;
/** Often with the block that the next cursor starts in. Held weakly, so that an idle page gets them back. */
let spares: WeakRef<Frame>[] = [];

export const mayReadAhead = () => framesInUse < READ_AHEAD_BELOW;

/** A frame that holds the block already, if there is one. */
export function takeFrame(owner: Blocks, index: number): Frame {
  framesInUse++;
  const alive = spares.map((spare) => spare.deref()).filter((frame) => !!frame);
  const holder = alive.find((frame) => frame.owner === owner && frame.index === index);
  const taken = holder ?? alive[0] ?? { buffer: new ArrayBuffer(0), index, length: 0 };
  spares = alive.filter((frame) => frame !== taken).map((frame) => new WeakRef(frame));
  return holder ?? Object.assign(taken, { owner: undefined, index });
}

export function returnFrame(frame: Frame): void {
  framesInUse--;
  spares = [...spares, new WeakRef(frame)].slice(-MAX_SPARES);
}
