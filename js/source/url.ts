// The URLs of a model's files.
import { invalidArgument } from '../errors.js';
import { plainLink } from '../hub/index.js';

/** Everything up to the file's name. Firebase and Google's JSON API write an object's folders with `%2F`. */
const FOLDER = /^.*(\/|%2F)/i;

export function isFetchable(source: string | URL): boolean {
  return /^(https?|blob|data):/i.test(`${source}`);
}

/** The URL to fetch for one that the caller gave: absolute, without fragment, and not a Hugging Face page. */
export function fileUrl(source: string | URL): URL {
  try {
    const { href } = new URL(source, globalThis.document?.baseURI ?? globalThis.location?.href);
    const url = new URL(plainLink(href));
    url.hash = '';
    if (isFetchable(href) || url.host) return url;
  } catch {}
  throw invalidArgument('The source is not a URL that can be fetched. Paths work only in Node.');
}

export function fileName(url: URL): string {
  const name = url.host && url.pathname.replace(FOLDER, '');
  try {
    return decodeURIComponent(name);
  } catch {
    return name;
  }
}

/** The URL of a file beside that at `url`, with the same query string. `segments` are its folders and name. */
export function siblingUrl(url: URL, segments: readonly string[]): URL {
  const [folder = '/', separator = '/'] = FOLDER.exec(url.pathname) ?? [];
  const sibling = new URL(url);
  sibling.pathname = folder + segments.map(encodeURIComponent).join(separator);
  return sibling;
}
