import type { Stats } from 'node:fs';
import { open, readdir, stat } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { invalidArgument } from '../errors.js';
import { reserve } from '../source/body.js';
import { fileChanged, notFound, unreadable } from '../source/failures.js';
import { type FolderEntries, listFolder } from '../source/listing.js';
import { makeOrigin } from '../source/sibling.js';
import type { ByteSource, Origin, Slab } from '../source/source.js';

/** Each read opens and closes its file and waits in one of these queues, which bounds the descriptors in use. */
const queues: Promise<unknown>[] = Array(8).fill(Promise.resolve());

function queued<T>(work: () => Promise<T>): Promise<T> {
  const result = (queues.shift() as Promise<unknown>).then(work);
  queues.push(result.catch(() => {}));
  return result;
}

/** The origin for a file or folder. Links are followed, but siblings are looked up beside the link itself. */
export async function openPath(source: string | URL): Promise<Origin> {
  const path = toPath(source);
  const inFolder = (folder: string) => (segments: string[]) => fileSource(join(folder, ...segments));
  if (!(await stat(path).catch(missing(path))).isDirectory()) {
    return makeOrigin(await fileSource(path), inFolder(dirname(path)));
  }
  return makeOrigin(await listFolder(await entriesOf(path).catch(missing(path))), inFolder(path));
}

async function entriesOf(folder: string): Promise<FolderEntries> {
  return (await readdir(folder, { withFileTypes: true })).map((entry) => ({
    name: entry.name,
    read: entry.isDirectory() ? () => entriesOf(join(folder, entry.name)) : undefined,
  }));
}

function toPath(source: string | URL): string {
  if (typeof source === 'string' && !/^(file:|[a-z][a-z\d+.-]+:\/\/)/i.test(source)) return resolve(source);
  try {
    return fileURLToPath(source);
  } catch {
    throw invalidArgument('The source must be a path, or an http, https, file, blob or data URL.');
  }
}

function missing(path: string): (error: NodeJS.ErrnoException) => never {
  return ({ code }) => {
    const error = code === 'ENOENT' || code === 'ENOTDIR' ? notFound : unreadable;
    throw error(basename(path), `Check that it is in ${dirname(path)} and may be read (${code}).`);
  };
}

async function fileSource(path: string): Promise<ByteSource> {
  const name = basename(path);
  const opened = await stat(path).catch(missing(path));
  if (!opened.isFile()) throw notFound(name, 'It is not a regular file; pass a pipe as a ReadableStream.');
  const unchanged = (now: Stats) =>
    now.size === opened.size && now.mtimeMs === opened.mtimeMs && now.ino === opened.ino;

  async function readAt(slab: Slab, position: number, length: number): Promise<Uint8Array> {
    const file = await open(path).catch((error) => {
      throw error.code === 'ENOENT' ? fileChanged(name) : missing(path)(error);
    });
    try {
      reserve(slab, length);
      const bytes = new Uint8Array(slab.buffer, 0, length);
      for (let filled = 0; filled < length; ) {
        const { bytesRead } = await file.read(bytes, filled, length - filled, position + filled);
        if (!bytesRead) throw fileChanged(name);
        filled += bytesRead;
      }
      if (!unchanged(await file.stat())) throw fileChanged(name);
      return bytes;
    } finally {
      await file.close();
    }
  }

  return {
    name,
    size: opened.size,
    seekable: true,
    remote: false,
    open: (position, end, signal) => ({
      async read(slab, length) {
        signal.throwIfAborted();
        const count = Math.min(length, Math.min(end, opened.size) - position);
        if (count <= 0) return new Uint8Array();
        const bytes = await queued(() => readAt(slab, position, count)).finally(() =>
          signal.throwIfAborted(),
        );
        position += count;
        return bytes;
      },
      close() {},
    }),
    accept() {},
    close() {},
  };
}
