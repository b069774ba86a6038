// Reads the other files of a model's folder, such as its tokenizer.
import { Operation } from '../async/operation.js';
import { invalidArgument, TensorFerryError } from '../errors.js';
import { notFound } from '../source/failures.js';
import { isInsideFolder } from '../source/sibling.js';
import type { ByteSource } from '../source/source.js';
import type { TensorReader } from './reader.js';

/** The longest array that every browser makes. */
const MAX_BYTES = 2 ** 31 - 2 ** 21;
const READ_BYTES = 2 ** 21;
const WEB_PAGE = /^\s*<(!doctype html|html)\b/i;

/** Development servers answer with the app's page for any file that they lack. */
async function judge(source: ByteSource, firstBytes: Uint8Array): Promise<void> {
  const isPage = source.remote && WEB_PAGE.test(new TextDecoder().decode(firstBytes.subarray(0, 256)));
  if (!isPage || /\.html?$/i.test(source.name)) return source.accept(0);
  await source.reject?.();
  source.close();
  throw notFound(source.name, 'The server sent a web page in its place.');
}

async function readAll(source: ByteSource, signal: AbortSignal): Promise<Uint8Array> {
  const cursor = source.open(0, Infinity, signal);
  const slab = { buffer: new ArrayBuffer(0) };
  let all = new Uint8Array();
  let length = 0;
  try {
    for (;;) {
      const bytes = await cursor.read(slab, READ_BYTES);
      if (!length) await judge(source, bytes);
      if (!bytes.length) return length === all.length ? all : all.slice(0, length);
      const needed = Math.max(length + bytes.length, source.size ?? 0);
      if (needed > MAX_BYTES) {
        const message = `${source.name} has more than ${MAX_BYTES} bytes, which do not fit in one array.`;
        throw new TensorFerryError('LIMIT_EXCEEDED', message, { file: source.name });
      }
      if (needed > all.length) {
        const grown = new Uint8Array(source.size === undefined ? Math.min(2 * needed, MAX_BYTES) : needed);
        grown.set(all.subarray(0, length));
        all = grown;
      }
      all.set(bytes, length);
      length += bytes.length;
    }
  } finally {
    cursor.close();
  }
}

/** Where the model was chosen from a subfolder, a file that is not beside it may be in a folder above. */
function pathOf(name: string, folder: string, listing: readonly string[]): string {
  for (let above = folder; above; above = above.replace(/[^/]*\/$/, '')) {
    if (listing.includes(above + name)) return above + name;
  }
  return listing.includes(name) ? name : folder + name;
}

export function readFile(
  reader: TensorReader,
  name: string,
  signal: AbortSignal | undefined,
): Promise<Uint8Array> {
  const { origin, cache } = reader.located;
  return Operation.run([signal, reader.closed], async (operation) => {
    if (typeof name !== 'string' || !isInsideFolder(name)) {
      throw invalidArgument(
        "The file's name must be a relative path inside the model's folder, with `/` and no `..`.",
      );
    }
    const source = await origin.sibling(pathOf(name, reader.catalog.folder, origin.listing));
    try {
      const bytes = await readAll(source, operation.signal);
      await operation.until(source.settled?.() ?? Promise.resolve());
      return bytes;
    } finally {
      // The cache has one source for each file, which the model may be using too.
      if (!cache) source.close();
    }
  });
}
