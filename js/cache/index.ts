import { isRepository } from '../hub/index.js';
import { fileUrl } from '../source/url.js';

/** One cached file. */
export interface CacheEntry {
  /** The file's URL, without any signature. */
  url: string;
  /** The URL or `hf://` name that was opened, which differs for shards and other files beside it. */
  model: string;
  /** The file's length in bytes, once it is known. */
  size: number | undefined;
  /** How many of those bytes are stored. */
  storedBytes: number;
  /** Whether all of them are, so that the file opens offline. */
  complete: boolean;
}

/** Lists the files that `cache: true` has stored for this origin. Empty where there is no such storage. */
export async function listCache(): Promise<CacheEntry[]> {
  return (await import('./manage.js')).listFiles();
}

/** Deletes the cached file at `url` and the files that were loaded with it, or with no `url` everything. */
export async function deleteCache(url?: string | URL): Promise<void> {
  const href = url === undefined || isRepository(`${url}`) ? url?.toString() : fileUrl(url).href;
  return (await import('./manage.js')).deleteFiles(href);
}
