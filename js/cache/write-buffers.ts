// The memory in which bytes wait for the disk, shared by all files.

/** No write is longer. */
export const WRITE_BYTES = 4 << 20;
/** Shorter writes get memory of their own length, and are not worth saving a copy for. */
export const SHORT_WRITE_BYTES = 1 << 18;
/** While more than this is waiting, reading pauses. */
const BACKLOG_BYTES = 8 << 20;
const MAX_SPARES = 6;

let backlog = 0;
/** Held weakly, so that an idle page gets them back. */
const spares: WeakRef<ArrayBuffer>[] = [];
const paused: (() => void)[] = [];

/** A buffer of at least `length` bytes. */
export function takeBuffer(length: number): ArrayBuffer {
  while (length >= SHORT_WRITE_BYTES && spares.length) {
    const spare = spares.pop()?.deref();
    if (spare && spare.byteLength >= length) return spare;
  }
  return new ArrayBuffer(length);
}

/** Counts `length` bytes as waiting, until the result is called with the buffer that held them. */
export function startWrite(length: number): (buffer: ArrayBuffer) => void {
  backlog += length;
  return (buffer) => {
    backlog -= length;
    if (buffer.byteLength >= SHORT_WRITE_BYTES && spares.push(new WeakRef(buffer)) > MAX_SPARES)
      spares.shift();
    if (backlog <= BACKLOG_BYTES) for (const resume of paused.splice(0)) resume();
  };
}

/** Resolves once the disk has nearly caught up. */
export async function diskKeepsUp(): Promise<void> {
  if (backlog > BACKLOG_BYTES) await new Promise<void>((resume) => paused.push(resume));
}
