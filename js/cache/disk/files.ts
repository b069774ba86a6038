// Reads and writes at any position of a file, in a worker or, more slowly, in a page.
import { type Folder, rewrite, whenFree } from '../folders.js';

/** The members of `FileSystemSyncAccessHandle` that are used, which may also answer later. */
export interface DiskFile {
  getSize(): number | Promise<number>;
  read(into: Uint8Array, options: { at: number }): number | Promise<number>;
  write(bytes: Uint8Array, options: { at: number }): number | Promise<number>;
  flush(): void;
  close(): void;
}

/** What differs between a worker and a page. */
export interface Access {
  open(file: FileSystemFileHandle): Promise<DiskFile>;
  /** A data file takes no more once it is this long. */
  readonly dataFileBytes: number;
  /** How long files stay open for the next request. */
  readonly idleMilliseconds: number;
}

type WorkerFileHandle = FileSystemFileHandle & { createSyncAccessHandle(): Promise<DiskFile> };

/** Access handles are several times faster than `File`, but exist only in workers. */
export const workerAccess: Access = {
  open: (file) => whenFree(() => (file as WorkerFileHandle).createSyncAccessHandle()),
  dataFileBytes: 256 * 2 ** 20,
  idleMilliseconds: 20,
};

/** Here each write copies its whole file, so files stay short; and a hidden page's timers are too late to wait on. */
export const pageAccess: Access = {
  open: async (file) => ({
    getSize: async () => (await file.getFile()).size,
    async read(into, { at }) {
      const bytes = await (await file.getFile()).slice(at, at + into.length).arrayBuffer();
      into.set(new Uint8Array(bytes));
      return bytes.byteLength;
    },
    async write(bytes, { at }) {
      await rewrite(file, { type: 'write', position: at, data: bytes as BufferSource }, true);
      return bytes.length;
    },
    flush() {},
    close() {},
  }),
  dataFileBytes: 2 ** 20,
  idleMilliseconds: 0,
};

/** The files of one folder that are open. That is allowed only while the cache's lock is held. */
export class OpenFiles {
  /** Chromium never settles `createSyncAccessHandle` if its file's handle is collected meanwhile. */
  readonly #handles = new Map<string, FileSystemFileHandle>();
  readonly #open = new Map<string, DiskFile>();

  constructor(
    readonly folder: Folder,
    readonly access: Access,
  ) {}

  async get(name: string, create = false): Promise<DiskFile> {
    let file = this.#open.get(name);
    if (!file) {
      const handle = await this.folder.getFileHandle(name, { create });
      this.#handles.set(name, handle);
      file = await this.access.open(handle);
      this.#open.set(name, file);
    }
    return file;
  }

  /** Writes all of `bytes`, or throws. */
  async write(name: string, bytes: Uint8Array, at: number): Promise<void> {
    // Firefox reports a full quota as a short write.
    if ((await (await this.get(name, true)).write(bytes, { at })) === bytes.length) return;
    throw new DOMException('A write was cut short.', 'QuotaExceededError');
  }

  /** Waits until what was written would outlast a power cut. */
  flush(): void {
    for (const file of this.#open.values()) file.flush();
  }

  close(): void {
    for (const file of this.#open.values()) file.close();
    this.#open.clear();
    this.#handles.clear();
  }
}
