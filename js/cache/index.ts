import { isRepository } from '../hub/index.js';
import { fileUrl } from '../source/url.js';
import type { CacheEntry } from './cache-entry.js';

export type { CacheEntry };

/** Lists the files that `cache: true` has stored for this origin. Empty where there is no such storage. */
export async function listCache(): Promise<CacheEntry[]> {
  return (await import('./manage.js')).listFiles();
}

/** Deletes the cached file at `url` and the files that were loaded with it, or with no `url` everything. */
export async function deleteCache(url?: string | URL): Promise<void> {
  const href = url === undefined || isRepository(`${url}`) ? url?.toString() : fileUrl(url).href;
  return (await import('./manage.js')).deleteFiles(href);
}
