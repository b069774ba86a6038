// Whole-file reads and writes in the origin private file system.
import type { Slab } from '../source/source.js';

export type Folder = FileSystemDirectoryHandle;

const BUSY_DELAY = 10;
const BUSY_ATTEMPTS = 1000;

/**
 * Access handles read several times faster than `File` does, but exist only in workers. The source is text so
 * that no bundler has to find it. It answers with the buffer and a byte count, which is -1 after any failure.
 * Chromium never settles `createSyncAccessHandle` if its handle is collected meanwhile, so `inUse` keeps it alive.
 */
const WORKER_SOURCE = `
const inUse = new Map();
let folder;
onmessage = async ({ data: { id, newFolder, name, buffer, length } }) => {
  let count = -1, file;
  folder = newFolder ?? folder;
  try {
    inUse.set(id, await folder.getFileHandle(name, { create: !!length }));
    file = await inUse.get(id).createSyncAccessHandle({ mode: length ? 'readwrite' : 'read-only' });
    if (length) file.truncate(file.write(new Uint8Array(buffer, 0, length)));
    else file.read(buffer);
    count = file.getSize();
  } catch {}
  file?.close();
  inUse.delete(id);
  postMessage({ id, buffer, count }, [buffer]);
};`;

/** Answers are matched by number, because Chromium copies a buffer that is transferred through a `MessagePort`. */
class DiskWorker {
  readonly #worker = new Worker(URL.createObjectURL(new Blob([WORKER_SOURCE], { type: 'text/javascript' })));
  readonly #waiting = new Map<number, (answer: { buffer: ArrayBuffer; count: number }) => void>();
  #nextId = 0;
  #folder: Folder | undefined;

  constructor() {
    this.#worker.onerror = (event) => event.preventDefault();
    this.#worker.onmessage = ({ data }) => this.#waiting.get(data.id)?.(data);
  }

  /** Lends the slab, to write its first `length` bytes or, with 0, to read. Gives the file's size, or -1. */
  run(folder: Folder, name: string, slab: Slab, length: number): Promise<number> {
    const id = this.#nextId++;
    const newFolder = folder === this.#folder ? undefined : folder;
    this.#worker.postMessage({ id, newFolder, name, buffer: slab.buffer, length }, [slab.buffer]);
    this.#folder = folder;
    return new Promise((resolve) => {
      this.#waiting.set(id, ({ buffer, count }) => {
        this.#waiting.delete(id);
        slab.buffer = buffer;
        resolve(count);
      });
    });
  }
}

let started = false;
/** Set once it has answered a request. Where a content security policy forbids it, it never is. */
let running: DiskWorker | undefined;

export async function startWorker(root: Folder): Promise<void> {
  if (started) return;
  started = true;
  try {
    const worker = new DiskWorker();
    await worker.run(root, '', { buffer: new ArrayBuffer(0) }, 0);
    running = worker;
  } catch {}
}

/** A browser refuses to change a file while it is open elsewhere, which lasts a few milliseconds. */
async function whenFree(change: () => Promise<void>): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await change();
    } catch (error) {
      if ((error as Error).name !== 'NoModificationAllowedError' || attempt === BUSY_ATTEMPTS) throw error;
    }
    await new Promise((resolve) => setTimeout(resolve, BUSY_DELAY));
  }
}

export async function fileIn(folder: Folder, name: string): Promise<File> {
  return (await folder.getFileHandle(name)).getFile();
}

/** Reads a file to the front of the slab and gives its size. Of one that is too large, only the size counts. */
export async function readInto(folder: Folder, name: string, slab: Slab): Promise<number> {
  const count = (await running?.run(folder, name, slab, 0)) ?? -1;
  if (count >= 0) return count;
  const file = await fileIn(folder, name);
  if (file.size <= slab.buffer.byteLength)
    new Uint8Array(slab.buffer).set(new Uint8Array(await file.arrayBuffer()));
  return file.size;
}

/** Writes the front of the slab as a file. If the page closes meanwhile, any part of it may be left. */
export function writeFrom(folder: Folder, name: string, slab: Slab, length: number): Promise<void> {
  return whenFree(async () => {
    if ((await running?.run(folder, name, slab, length)) === length) return;
    await replace(folder, name, new Uint8Array(slab.buffer, 0, length));
  });
}

/** Replaces a file in one step: until then, readers see the old content, or an empty file. */
export function writeText(folder: Folder, name: string, text: string): Promise<void> {
  return whenFree(() => replace(folder, name, text));
}

async function replace(folder: Folder, name: string, data: string | BufferSource): Promise<void> {
  const writable = await (await folder.getFileHandle(name, { create: true })).createWritable();
  try {
    await writable.write(data);
    await writable.close();
  } catch (error) {
    await writable.abort().catch(() => {});
    throw error;
  }
}

/** Removes a file or folder, if it is there. */
export async function remove(parent: Folder, name: string): Promise<void> {
  await whenFree(() =>
    parent.removeEntry(name, { recursive: true }).catch((error) => {
      if (error.name !== 'NotFoundError') throw error;
    }),
  );
}
