import { invalidArgument } from '../errors.js';
import { BlobSource } from './blob.js';
import { toBytes } from './body.js';
import { discard } from './connection.js';
import { notFound, refused, unreadable } from './failures.js';
import { type FolderEntries, filesByPath, listFolder } from './listing.js';
import { memorySource } from './memory.js';
import { directly, type OpenFile } from './opener.js';
import { httpSettings, type SourceOptions } from './options.js';
import { makeOrigin } from './sibling.js';
import type { ByteSource, Origin } from './source.js';
import { StreamSource } from './stream.js';
import { fileName, fileUrl, isFetchable, siblingUrl } from './url.js';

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
type Connect = (model: URL) => Promise<OpenFile>;

let openPath: ((path: string | URL) => Promise<Origin>) | undefined;

/** Makes paths and `file:` URLs valid sources. Only the Node entry point calls it. */
export function setPathOpener(opener: typeof openPath): void {
  openPath = opener;
}

/** `connect` gives the way to the files of the model at a URL. By default they are fetched as `options` say. */
export async function resolveOrigin(
  source: ModelSource,
  options: SourceOptions = {},
  connect: Connect = async () => directly(httpSettings(options)),
): Promise<Origin> {
  if (source && (typeof source === 'string' || source instanceof URL)) {
    if (openPath && !isFetchable(source)) return openPath(source);
    const url = fileUrl(source);
    const open = await connect(url);
    return makeOrigin(await open(url), beside(url, open));
  }
  const bytes = toBytes(source);
  if (bytes) return makeOrigin(memorySource(bytes), nothingBeside);
  if (source instanceof Response) return responseOrigin(source, connect);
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

function beside(url: URL, open: OpenFile): Opener {
  return url.host ? (segments) => open(siblingUrl(url, segments)) : nothingBeside;
}

async function responseOrigin(response: Response, connect: Connect): Promise<Origin> {
  const url = new URL(response.url || 'data:,');
  if (!response.ok) {
    discard(response);
    throw refused(fileName(url), response.status);
  }
  if (response.bodyUsed) throw invalidArgument("The Response's body has been read already.");
  // A redirect hides the URL that was asked for. Its target has no siblings, and must not get the caller's headers.
  const elsewhere = response.redirected && url.origin !== globalThis.location?.origin;
  const siblings = elsewhere ? nothingBeside : beside(url, await connect(url));
  return makeOrigin(new StreamSource(fileName(url), response.body ?? new Blob().stream()), siblings);
}

function filesOrigin(files: File[]): Origin {
  const byPath = filesByPath(files);
  // Files that were picked one by one have lost the subfolders that an index or manifest may name.
  const flat = files.every((file) => !file.webkitRelativePath);
  const start = files.length > 1 ? [...byPath.keys()] : new BlobSource(files[0] as File);
  const origin = makeOrigin(start, (segments) => {
    const file = byPath.get(segments.join('/')) ?? (flat ? byPath.get(segments.at(-1) as string) : undefined);
    return file ? new BlobSource(file) : nothingBeside(segments);
  });
  return { ...origin, sizes: new Map([...byPath].map(([path, { size }]) => [path, size])) };
}

async function entriesOf(folder: FileSystemDirectoryHandle): Promise<FolderEntries> {
  const entries: FolderEntries = [];
  for await (const entry of folder.values())
    entries.push({ name: entry.name, read: entry.kind === 'file' ? undefined : () => entriesOf(entry) });
  return entries;
}

async function directoryOrigin(root: FileSystemDirectoryHandle): Promise<Origin> {
  const find = async (segments: string[]) => {
    let folder = root;
    for (const name of segments.slice(0, -1)) folder = await folder.getDirectoryHandle(name);
    return (await folder.getFileHandle(segments.at(-1) as string)).getFile();
  };
  return makeOrigin(
    await listFolder(await entriesOf(root)),
    async (path) => new BlobSource(await fileOf(path.at(-1) as string, find(path))),
  );
}

function fileOf(name: string, file: Promise<File>): Promise<File> {
  return file.catch((cause) => {
    const error = cause.name === 'NotFoundError' ? notFound : unreadable;
    throw error(name, 'Check that it exists and may be read.');
  });
}
