import { invalidArgument, TensorFerryError } from '../errors.js';
import { Body } from './body.js';
import { type Puller, StreamedSource } from './streamed.js';

/** A bare stream, read once from front to back. */
export class StreamSource extends StreamedSource {
  override seekable = false;
  readonly #body: Body;
  /** False while a cursor has the stream, and for good once one has broken it off. */
  #free = true;

  constructor(name: string, stream: ReadableStream) {
    super(name);
    if (stream.locked) throw invalidArgument('The stream is locked: something else is reading it.');
    this.#body = new Body(stream, 0);
  }

  protected pull(offset: number): Puller {
    const file = this.name;
    const body = this.#body;
    if (!this.#free || offset < body.position) {
      throw invalidArgument(
        'A stream is read once, front to back, and cannot go back. Load in file order, or pass a URL or Blob.',
        { file, offset },
      );
    }
    this.#free = false;
    return {
      read: async (slab, start, length, atLeast) => {
        const bytes = await body.read(slab, start, length, atLeast).catch((cause) => {
          if (cause instanceof TensorFerryError) throw cause;
          const message = 'The stream broke off. Pass a URL to have the load resume.';
          throw new TensorFerryError('NETWORK', message, { file, cause });
        });
        if (bytes.length < atLeast) this.size = body.position;
        return bytes;
      },
      close: (reusable) => {
        this.#free = reusable;
        if (!reusable) body.close();
      },
    };
  }

  override accept(dataStart: number): void {
    super.accept(dataStart);
    // Header reads can run past the end, where many hand-written byte streams never answer a BYOB read.
    this.#body.direct = true;
  }

  override close(): void {
    super.close();
    this.#body.close();
  }
}
