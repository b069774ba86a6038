// Whole-file reads and writes in the origin private file system, ordered between tabs by Web Locks.
import { Body } from '../source/body.js';
import type { Slab } from '../source/source.js';

export type Folder = FileSystemDirectoryHandle;

const LOCK = 'tensorferry-cache';

/**
 * Access handles read several times faster than `File` does, but exist only in workers. The source is text so
 * that no bundler has to find it. It answers with the buffer and a byte count, which is -1 after any failure.
 * Chromium never settles `createSyncAccessHandle` if its handle is collected meanwhile, so `inUse` keeps it alive.
 */
const WORKER_SOURCE = `
const inUse = new Map();
onmessage = async ({ data: { folder, name, buffer, length }, ports: [port] }) => {
  let count = -1, file;
  try {
    inUse.set(port, await folder.getFileHandle(name, { create: !!length }));
    file = await inUse.get(port).createSyncAccessHandle();
    if (length) file.truncate(file.write(new Uint8Array(buffer, 0, length)));
    else file.read(buffer);
    count = file.getSize();
  } catch {}
  file?.close();
  inUse.delete(port);
  port.postMessage({ buffer, count }, [buffer]);
};`;

let started = false;
/** Set once it has answered a request. Where a content security policy forbids it, it never is. */
let running: Worker | undefined;

export function startWorker(root: Folder): void {
  if (started) return;
  started = true;
  const url = URL.createObjectURL(new Blob([WORKER_SOURCE], { type: 'text/javascript' }));
  try {
    const worker = new Worker(url);
    worker.onerror = (event) => event.preventDefault();
    inWorker(worker, root, '', { buffer: new ArrayBuffer(0) }, 0).then(() => {
      running = worker;
    });
  } catch {}
}

/** Lends the slab to the worker, to write its first `length` bytes or, with 0, to read. Gives the file's size. */
function inWorker(worker: Worker, folder: Folder, name: string, slab: Slab, length: number): Promise<number> {
  const { port1, port2 } = new MessageChannel();
  worker.postMessage({ folder, name, buffer: slab.buffer, length }, [slab.buffer, port2]);
  return new Promise((resolve) => {
    port1.onmessage = ({ data }) => {
      port1.close();
      slab.buffer = data.buffer;
      resolve(data.count);
    };
  });
}

/** A browser refuses to open or remove a file that is open elsewhere, so tabs take turns. */
async function withFile<T>(folder: Folder, name: string, work: () => Promise<T>): Promise<T> {
  const { locks } = navigator;
  return locks.request(LOCK, { mode: 'shared' }, () => locks.request(`${LOCK}/${folder.name}/${name}`, work));
}

export async function fileIn(folder: Folder, name: string): Promise<File> {
  return (await folder.getFileHandle(name)).getFile();
}

/** Reads a file to the front of the slab and gives its size. Of one that is too large, only the size counts. */
export function readInto(folder: Folder, name: string, slab: Slab): Promise<number> {
  return withFile(folder, name, async () => {
    const count = running ? await inWorker(running, folder, name, slab, 0) : -1;
    if (count >= 0) return count;
    const file = await fileIn(folder, name);
    if (file.size > slab.buffer.byteLength) return file.size;
    const body = new Body(file.stream(), 0);
    body.direct = true;
    await body.fill(slab, 0, file.size, file.size).finally(body.close);
    return body.position;
  });
}

/** Writes the front of the slab as a file. If the page closes meanwhile, any part of it may be left. */
export function writeFrom(folder: Folder, name: string, slab: Slab, length: number): Promise<void> {
  return withFile(folder, name, async () => {
    if (running && (await inWorker(running, folder, name, slab, length)) === length) return;
    await replace(folder, name, new Uint8Array(slab.buffer, 0, length));
  });
}

/** Replaces a file in one step: until then, readers see the old content, or an empty file. */
export function writeText(folder: Folder, name: string, text: string): Promise<void> {
  return withFile(folder, name, () => replace(folder, name, text));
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

/** Removes a file or folder, if it is there, once no tab has a file open. */
export async function remove(parent: Folder, name: string): Promise<void> {
  await navigator.locks.request(LOCK, () =>
    parent.removeEntry(name, { recursive: true }).catch((error) => {
      if (error.name !== 'NotFoundError') throw error;
    }),
  );
}
