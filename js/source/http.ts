import { onAbort } from '../async/abort.js';
import { Download } from './download.js';
import { fileChanged } from './failures.js';
import type { HttpSettings } from './options.js';
import { type FileFacts, RemoteFile } from './remote-file.js';
import { type Scheduler, SHORT_BYTES } from './scheduler.js';
import { type Puller, StreamedSource } from './streamed.js';
import { fileName } from './url.js';
import { type Sample, Samples } from './version.js';

/** What `begin` asks for: as much as the header reader does at first. */
const FIRST_BYTES = 512 * 1024;
/** A parked reply holds a connection and the browser's read-ahead, so the page keeps only this many. */
const MAX_PARKED = 4;
/** How often a server that has sent the whole file is asked for a range again, to save skipping far. */
const MAX_JUMPS = 3;

const parked = new Map<HttpSource, Download>();

/** A file on a server. Where that sends only the whole file, each cursor leaves its download parked for the next. */
export class HttpSource extends StreamedSource implements FileFacts {
  version: FileFacts['version'];
  reply: FileFacts['reply'];
  statedSize: number | undefined;
  readonly #file: RemoteFile;
  readonly #samples: Samples;
  #begun: Download | undefined;
  #failedJumps = 0;

  constructor(
    readonly url: URL,
    readonly settings: HttpSettings,
  ) {
    super(fileName(url));
    this.remote = !!url.host;
    this.#file = new RemoteFile(url, settings, this);
    this.#samples = new Samples(this.name, (sample) => this.#readAgain(sample));
  }

  get scheduler(): Scheduler | undefined {
    return this.remote ? this.#file.address.scheduler : undefined;
  }

  expectSize(size: number): void {
    this.statedSize = size;
  }

  begin(): void {
    if (this.#begun || this.closed.aborted) return;
    this.#begun = new Download(this.#file, this.#samples, 0, FIRST_BYTES);
    this.#begun.begin();
  }

  override close(): void {
    super.close();
    this.#takeWaiting()?.close();
  }

  protected pull(start: number, end: number): Puller {
    let download = this.#takeWaiting();
    if (download && (download.position > start || (this.seekable && download.position < start))) {
      download.close();
      download = undefined;
    }
    const taken = download ?? new Download(this.#file, this.#samples, start, end);
    taken.end = end;
    return {
      read: async (slab, from, length, atLeast) => {
        if (this.#shouldJump(taken, from) && !(await taken.tryToJump(from))) this.#failedJumps++;
        return taken.read(slab, from, length, atLeast);
      },
      close: (reusable) => {
        if (reusable && !this.seekable && taken.connected && taken.position !== this.size) this.#park(taken);
        else taken.close();
      },
    };
  }

  #shouldJump({ connected, position }: Download, start: number): boolean {
    const isFar = start - position > SHORT_BYTES / 8;
    return isFar && connected && this.#file.mayServeRanges && this.#failedJumps < MAX_JUMPS;
  }

  #takeWaiting(): Download | undefined {
    const download = this.#begun ?? parked.get(this);
    if (this.#begun) this.#begun = undefined;
    else parked.delete(this);
    return download;
  }

  #park(download: Download): void {
    this.#takeWaiting()?.close();
    parked.set(this, download);
    const [oldest] = parked.keys();
    if (oldest && parked.size > MAX_PARKED) oldest.#takeWaiting()?.close();
  }

  async #readAgain({ offset, bytes: { length } }: Sample): Promise<void> {
    const download = new Download(this.#file, this.#samples, offset, offset + length, true);
    const stopListening = onAbort(this.closed, () => download.close());
    try {
      const again = await download.read({ buffer: new ArrayBuffer(0) }, offset, length, length);
      if (again.length < length) throw fileChanged(this.name);
    } finally {
      stopListening();
      download.close();
    }
  }
}
