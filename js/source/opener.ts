import { HttpSource } from './http.js';
import type { HttpSettings } from './options.js';
import type { ByteSource } from './source.js';

/** What the Hub says about a file whose URL holds a commit. */
export interface Pin {
  /** The file's URL with the revision in place of the commit, under which it is cached. */
  url: URL;
  /** A hash that changes when the file does. */
  content: string | undefined;
}

/** Opens the remote files of one model, through the cache or not. */
export type OpenFile = (url: URL, pin?: Pin) => ByteSource | Promise<ByteSource>;

export function directly(settings: HttpSettings): OpenFile {
  return (url) => new HttpSource(url, settings);
}
