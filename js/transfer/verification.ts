// Says which loads check which files' hashes.
import type { Catalog } from '../catalog/catalog.js';
import { invalidArgument, TensorFerryError } from '../errors.js';
import type { ByteSource, Origin } from '../source/source.js';
import type { HashedSource } from './hashed.js';
import type { Hashing, ModelFile, Need } from './reads.js';

/** How a model's files are checked against their hashes. A wrong hash fails the load with `INTEGRITY`. */
export interface VerifyOptions {
  /** The SHA-256, in hex, of a model that is one file. The first load reads all of the file to check it. */
  sha256?: string | undefined;
  /**
   * Whether a manifest's shards are checked. By default one is once loads have needed half of it in all; `true`
   * reads and checks every shard that a load touches.
   */
  verify?: boolean | undefined;
}

/** A load that continues a shard's hash may read this much more than it needs, which covers alignment. */
const PADDING_BYTES = 2 ** 16;
/** Of a shard that was read on for its hash alone, a model keeps this much for the calls to come. */
const KEPT_BYTES = 32 * 2 ** 20;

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
  let keeper: HashedSource | undefined;

  return catalog.files.map(({ size, sha256, source }): ModelFile => {
    if (!entry && !sha256) return { size, source };
    let created = entry && Promise.resolve(entry);
    let hash = entry;
    const getHash = async () => {
      created ??= source().then((opened) => hashed(opened, sha256 as string));
      hash = await created.catch((error) => {
        created = undefined;
        throw error;
      });
      return hash;
    };
    let needed = 0;

    const hashing = async ({ bytes, end }: Need): Promise<Hashing | undefined> => {
      if (hash?.isVerified()) return { hash, until: 0, due: false };
      if (!entry && verify === false) return undefined;
      const isFirstNeed = !needed;
      needed += bytes;
      if (!entry && !verify && needed * 2 < (size ?? 0)) {
        // Tensors that are loaded one by one, in file order, are hashed as they pass.
        const from = hash?.position ?? 0;
        if (end <= from || end - from > bytes + PADDING_BYTES) return undefined;
        // Padding that a cache lacks must not keep a stored tensor from loading offline.
        const opened = await source();
        if (opened.isStored?.(end - 1, end) && !opened.isStored(from, end)) return undefined;
        return { hash: await getHash(), until: end, due: false };
      }
      const own = await getHash();
      if (!entry && !isFirstNeed && own.remote && keeper !== own) {
        keeper?.keep(0, 0);
        keeper = own;
        own.keep(end, Math.min((size ?? 0) - end, KEPT_BYTES));
      }
      return { hash: own, until: Infinity, due: true };
    };
    return {
      size,
      source,
      hashing,

      checkHash: async (signal) => (await getHash()).verify(signal),
    };
  });
}
