import { invalidArgument } from '../errors.js';
import { toBytes } from './body.js';
import { notFound, refused } from './failures.js';
import { discard, fileName, HttpSource } from './http.js';
import { memorySource } from './memory.js';
import { httpSettings, type SourceOptions } from './options.js';
import { makeOrigin } from './sibling.js';
import type { ByteSource, Origin } from './source.js';
import { BlobSource, StreamSource } from './stream.js';

export type { SourceOptions };

/** Where a model comes from. A string is a URL or, in Node, a path to a file or folder. */
export type ModelSource =
  | string
  | URL
  | Response
  | ReadableStream<Uint8Array>
  | Blob
  | readonly File[]
  | FileList
  | FileSystemFileHandle
  | FileSystemDirectoryHandle
  | ArrayBufferLike
  | ArrayBufferView;

type Opener = (segments: string[]) => ByteSource | Promise<ByteSource>;

const FETCHABLE = /^(https?|blob|data):/i;
const HUB_PAGE = /^(https:\/\/(?:huggingface|hf)\.co\/(?:(?:datasets|spaces)\/)?[^/?#]+\/[^/?#]+)\/blob\//;

let openPath: ((path: string | URL) => Promise<Origin>) | undefined;

/** Makes paths and `file:` URLs valid sources. Only the Node entry point calls it. */
export function setPathOpener(opener: typeof openPath): void {
  openPath = opener;
}

/** The URL to fetch for one that the caller gave: absolute, without fragment, and not a Hugging Face page. */
export function fileUrl(source: string | URL): URL {
  try {
    const { href } = new URL(source, globalThis.document?.baseURI ?? globalThis.location?.href);
    const url = new URL(href.replace(HUB_PAGE, '$1/resolve/'));
    url.hash = '';
    if (FETCHABLE.test(href) || url.host) return url;
  } catch {}
  throw invalidArgument('The source is not a URL that can be fetched. Paths work only in Node.');
}

export async function resolveOrigin(source: ModelSource, options: SourceOptions = {}): Promise<Origin> {
  if (source && (typeof source === 'string' || source instanceof URL)) {
    if (openPath && !FETCHABLE.test(`${source}`)) return openPath(source);
    const url = fileUrl(source);
    const open = await urlOpener(url, options);
    return makeOrigin(open(url), beside(url, open));
  }
  const bytes = toBytes(source);
  if (bytes) return makeOrigin(memorySource(bytes), nothingBeside);
  if (source instanceof Response) return responseOrigin(source, options);
  if (source instanceof ReadableStream) return makeOrigin(new StreamSource('', source), nothingBeside);
  if (source instanceof Blob) return filesOrigin([source as File]);

  const handle = source as FileSystemFileHandle | FileSystemDirectoryHandle | undefined;
  if (handle?.kind === 'file') return filesOrigin([await fileOf(handle.name, handle.getFile())]);
  if (handle?.kind === 'directory') return directoryOrigin(handle);
  const files = Array.from((source ?? []) as FileList);
  if (files.length && files.every((file) => file instanceof Blob)) return filesOrigin(files);
  throw invalidArgument(
    'The source must be a URL, Response, ReadableStream, Blob, array of Files, file or directory handle, or bytes.',
  );
}

function nothingBeside(segments: string[]): never {
  throw notFound(segments.at(-1) as string, "Pass all of the model's files, their folder, or a URL.");
}

async function urlOpener(url: URL, options: SourceOptions): Promise<(url: URL) => ByteSource> {
  const settings = httpSettings(options);
  if (options.cache && url.host) {
    return (await import('../cache/opener.js')).cachingOpener(url, settings, options.onWarning);
  }
  return (file) => new HttpSource(file, settings);
}

function beside(url: URL, open: (url: URL) => ByteSource): Opener {
  if (!url.host) return nothingBeside;
  return (segments) => open(new URL(`./${segments.map(encodeURIComponent).join('/')}${url.search}`, url));
}

async function responseOrigin(response: Response, options: SourceOptions): Promise<Origin> {
  const url = new URL(response.url || 'data:,');
  if (!response.ok) {
    discard(response);
    throw refused(fileName(url), response.status);
  }
  if (response.bodyUsed) throw invalidArgument("The Response's body has been read already.");
  const siblings = beside(url, await urlOpener(url, options));
  return makeOrigin(new StreamSource(fileName(url), response.body ?? new Blob().stream()), siblings);
}

function filesOrigin(files: File[]): Origin {
  // The files of a picked folder carry their path in it; others are known by name alone.
  const byPath = new Map(
    files.map((file) => [file.webkitRelativePath?.replace(/.*?\//, '') || file.name, file]),
  );
  const start = files.length > 1 ? [...byPath.keys()] : new BlobSource(files[0] as File);
  return makeOrigin(start, (segments) => {
    const file = byPath.get(segments.join('/')) ?? byPath.get(segments.at(-1) as string);
    return file ? new BlobSource(file) : nothingBeside(segments);
  });
}

async function directoryOrigin(root: FileSystemDirectoryHandle): Promise<Origin> {
  const listing = [];
  for await (const { kind, name } of root.values()) if (kind === 'file') listing.push(name);
  const find = async (segments: string[]) => {
    let folder = root;
    for (const name of segments.slice(0, -1)) folder = await folder.getDirectoryHandle(name);
    return (await folder.getFileHandle(segments.at(-1) as string)).getFile();
  };
  return makeOrigin(
    listing.sort(),
    async (path) => new BlobSource(await fileOf(path.at(-1) as string, find(path))),
  );
}

function fileOf(name: string, file: Promise<File>): Promise<File> {
  return file.catch(() => Promise.reject(notFound(name, 'Check that it exists and may be read.')));
}
