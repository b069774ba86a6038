// The memory in which bytes wait for the disk, shared by all files.

/** No write is longer. */
export const WRITE_BYTES = 4 << 20;
/** Shorter writes get memory of their own length. */
const SHORT_BYTES = 1 << 18;
/** While more than this is waiting, reading pauses. */
const BACKLOG_BYTES = 8 << 20;

let backlog = 0;
/** Held weakly, so that an idle page gets them back. */
const spares: WeakRef<ArrayBuffer>[] = [];
const paused: (() => void)[] = [];

/** A buffer that begins with these bytes. */
export function takeBuffer(bytes: Uint8Array): ArrayBuffer {
  backlog += bytes.length;
  let buffer = bytes.length < SHORT_BYTES ? new ArrayBuffer(bytes.length) : undefined;
  while (!buffer && spares.length) buffer = spares.pop()?.deref();
  buffer ??= new ArrayBuffer(WRITE_BYTES);
  new Uint8Array(buffer).set(bytes);
  return buffer;
}

export function returnBuffer(buffer: ArrayBuffer, length: number): void {
  backlog -= length;
  if (buffer.byteLength === WRITE_BYTES) spares.push(new WeakRef(buffer));
  if (backlog <= BACKLOG_BYTES) for (const resume of paused.splice(0)) resume();
}

/** Resolves once the disk has nearly caught up. */
export async function diskKeepsUp(): Promise<void> {
  if (backlog > BACKLOG_BYTES) await new Promise<void>((resume) => paused.push(resume));
}
