// Answers requests for stored bytes, one at a time and in order. It runs in the disk worker, or else in the page.
import { withLock } from '../folders.js';
import type { Range } from '../ranges.js';
import { prepareChecksums } from './checksum.js';
import type { Access } from './files.js';
import { type Place, Volume } from './volume.js';

export { pageAccess } from './files.js';

/** After this long the lock is given up, so that other tabs get their turn. */
const TURN_MILLISECONDS = 250;

export type Task =
  | { kind: 'ranges' | 'close' }
  /** The file's `length` bytes from `start`, which lie in `buffer` from byte `at`. */
  | { kind: 'read' | 'write'; start: number; length: number; buffer: ArrayBuffer; at: number };

/** `unlock` ends the service's turn at once, because the page is waiting for the lock. It gets no answer. */
export type Request = (Task & { place: Place }) | { kind: 'unlock' };

export interface Answer {
  /** The request's buffer, which always comes back. */
  buffer?: ArrayBuffer;
  /** How many bytes were read. */
  count?: number;
  /** All that is stored: when asked for, and after a read that came short. */
  ranges?: Range[];
  /** The name of the error, if the request failed. */
  failure?: string;
}

export class DiskService {
  readonly #volumes = new Map<string, Volume>();
  readonly #queue: Request[] = [];
  #running = false;
  #wake = () => {};

  constructor(
    readonly access: Access,
    readonly reply: (answer: Answer) => void,
  ) {}

  send(request: Request): void {
    // Without a turn there is nothing to end.
    if (request.kind === 'unlock' && !this.#running) return;
    this.#queue.push(request);
    this.#wake();
    if (!this.#running) this.#run();
  }

  async #run(): Promise<void> {
    this.#running = true;
    while (this.#queue.length) {
      try {
        await prepareChecksums();
        await withLock(() => this.#takeTurn());
      } catch (error) {
        for (const request of this.#queue.splice(0)) this.#answer(request, failed(error));
      }
    }
    this.#running = false;
  }

  async #takeTurn(): Promise<void> {
    const used = new Set<Volume>();
    const deadline = performance.now() + TURN_MILLISECONDS;
    while (performance.now() < deadline) {
      if (!this.#queue.length) await this.#idle();
      const request = this.#queue.shift();
      if (!request || request.kind === 'unlock') break;
      const key = request.place.path.join('/');
      const volume = this.#volumes.get(key) ?? new Volume(request.place, this.access);
      used.add(volume);
      if (request.kind === 'close') this.#volumes.delete(key);
      else this.#volumes.set(key, volume);
      this.#answer(request, await serve(volume, request).catch(failed));
    }
    await Promise.allSettled([...used].map((volume) => volume.release()));
  }

  /** Opening files costs more than most requests do, so they are kept open for one that follows closely. */
  async #idle(): Promise<void> {
    if (!this.access.idleMilliseconds) return;
    let timer: ReturnType<typeof setTimeout> | undefined;
    await new Promise<void>((resolve) => {
      this.#wake = resolve;
      timer = setTimeout(resolve, this.access.idleMilliseconds);
    });
    clearTimeout(timer);
  }

  #answer(request: Request, answer: Answer): void {
    if (request.kind === 'unlock') return;
    this.reply('buffer' in request ? { ...answer, buffer: request.buffer } : answer);
  }
}

const failed = (error: unknown): Answer => ({ failure: (error as Error).name });

async function serve(volume: Volume, request: Task): Promise<Answer> {
  if (!('buffer' in request)) {
    if (request.kind === 'ranges') return { ranges: await volume.ranges() };
    await volume.release();
    return {};
  }
  const bytes = new Uint8Array(request.buffer, request.at, request.length);
  if (request.kind === 'write') {
    await volume.write(request.start, bytes);
    return {};
  }
  const count = await volume.read(request.start, bytes);
  return count < bytes.length ? { count, ranges: await volume.ranges() } : { count };
}
