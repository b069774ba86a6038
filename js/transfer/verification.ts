// Says which loads check which files' hashes.
import type { Catalog } from '../catalog/catalog.js';
import { invalidArgument, TensorFerryError } from '../errors.js';
import type { ByteSource, Origin } from '../source/source.js';
import type { HashedSource } from './hashed.js';
import type { ModelFile } from './transfer.js';

/** How a model's files are checked against their hashes. A wrong hash fails the load with `INTEGRITY`. */
export interface VerifyOptions {
  /** The SHA-256, in hex, of a model that is one file. The first load reads all of the file to check it. */
  sha256?: string | undefined;
  /**
   * Whether a manifest's shards are checked. By default one is when a load needs at least half of it; `true`
   * reads and checks every shard that a load touches.
   */
  verify?: boolean | undefined;
}

async function hashed(source: ByteSource, expected: string): Promise<HashedSource> {
  return (await import('./hashed.js')).HashedSource.create(source, expected);
}

const notOneFile = () => invalidArgument('`sha256` must be 64 hex digits, and the model must be one file.');

/** Starts hashing before the header is read, since a stream cannot go back for it. */
export async function hashEntry({ entry }: Origin, sha256: string): Promise<HashedSource> {
  if (entry && /^[\da-f]{64}$/i.test(sha256)) return hashed(entry, sha256);
  throw notOneFile();
}

export async function verifiedFiles(
  catalog: Catalog,
  verify: boolean | undefined,
  entry?: HashedSource,
): Promise<ModelFile[]> {
  if (verify && catalog.unverifiable) throw new TensorFerryError('INTEGRITY', catalog.unverifiable);
  if (entry && (catalog.files.length > 1 || (await catalog.files[0]?.source()) !== entry)) throw notOneFile();
  return catalog.files.map(({ size, sha256, source }) => {
    let checker = entry;
    const hashedFor = async (bytes: number) => {
      if (checker?.isVerified()) return undefined;
      if (entry) return entry;
      if (!sha256 || !(verify ?? bytes * 2 >= (size ?? 0))) return undefined;
      const fresh = checker ?? (await hashed(await source(), sha256));
      checker ??= fresh;
      return checker;
    };
    return { size, source, hashed: hashedFor };
  });
}
