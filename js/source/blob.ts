import { Body } from './body.js';
import { fileChanged } from './failures.js';
import { type Puller, StreamedSource } from './streamed.js';

/** A `Blob` or `File`. */
export class BlobSource extends StreamedSource {
  /** Chromium reads one stream faster than several. */
  readonly lanes = 1;

  constructor(readonly blob: Blob) {
    super((blob as File).name ?? '');
    this.size = blob.size;
  }

  protected pull(from: number, end: number): Puller {
    const body = new Body(this.blob.slice(from, Math.min(end, this.blob.size)).stream(), from);
    body.direct = body.patient = true;
    return {
      read: async (slab, start, length, atLeast) => {
        const bytes = await body.read(slab, start, length, atLeast).catch((cause) => {
          throw fileChanged(this.name, cause);
        });
        if (bytes.length < atLeast) throw fileChanged(this.name);
        return bytes;
      },
      close: body.close,
    };
  }
}
