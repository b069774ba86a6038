import { invalidArgument, TensorFerryError } from '../errors.js';
import { Body } from './body.js';
import { fileChanged } from './failures.js';
import { type Flow, FlowSource } from './flow.js';

/** A pass over a stream that cannot be resumed: `fail` says what a failure means. */
function streamFlow(body: Body, fail: (cause: unknown) => Error, onEnd: () => void): Flow {
  return {
    get position() {
      return body.position;
    },
    async read(slab, start, length, atLeast) {
      const complete = await body.fill(slab, start, length, atLeast).catch((cause) => {
        throw cause instanceof TensorFerryError ? cause : fail(cause);
      });
      if (!complete) onEnd();
      return new Uint8Array(slab.buffer, 0, Math.max(body.position - start, 0));
    },
    close: body.close,
  };
}

/** A bare stream, read once from front to back. */
export class StreamSource extends FlowSource {
  override seekable = false;
  #body: Body;
  #started = false;

  constructor(name: string, stream: ReadableStream) {
    super(name);
    if (stream.locked) throw invalidArgument('The stream is locked: something else is reading it.');
    this.#body = new Body(stream, 0);
  }

  protected startFlow(offset: number): Flow {
    const file = this.name;
    if (this.#started) {
      throw invalidArgument(
        'A stream is read once, front to back, and cannot go back. Load in file order, or pass a URL or Blob.',
        { file, offset },
      );
    }
    this.#started = true;
    const fail = (cause: unknown) =>
      new TensorFerryError('NETWORK', 'The stream broke off. Pass a URL to have the load resume.', {
        file,
        cause,
      });
    return streamFlow(this.#body, fail, () => {
      this.size = this.#body.position;
    });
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

export class BlobSource extends FlowSource {
  constructor(readonly blob: Blob) {
    super((blob as File).name ?? '');
    this.size = blob.size;
  }

  protected startFlow(start: number, end: number): Flow {
    const body = new Body(this.blob.slice(start, Math.min(end, this.blob.size)).stream(), start);
    body.direct = true;
    const fail = (cause?: unknown) => fileChanged(this.name, cause);
    return streamFlow(body, fail, () => {
      throw fail();
    });
  }
}
