// Asks the Hub's API which commit a revision is, and which files that has.
import { TensorFerryError } from '../errors.js';
import { notFound } from '../source/failures.js';
import type { HttpSettings } from '../source/options.js';
import { fetchWhole } from '../source/whole.js';
import { type Address, escapedPath, repositoryPath } from './address.js';

/** The Hub recommends at most 100,000 files to a repository, and lists 1,000 on a page. */
const MAX_ENTRIES = 200_000;
const MAX_PAGES = 4000;
export const COMMIT = /^[\da-f]{40}$/;

export interface ListedFile {
  /** From the listing's `folder`. */
  path: string;
  size?: number | undefined;
  /** Git's hash, which stays the same from commit to commit until the file changes. */
  content?: string | undefined;
}

/** What an address stood for at one time. The cache stores it as JSON. */
export interface Listing {
  /** The repository's present name, which differs for one that was renamed or is named without its owner. */
  repository: string;
  /** Absent where a mirror does not tell. */
  commit?: string | undefined;
  /** The folder that was opened or that holds the file that was, with its last slash unless it is the top. */
  folder: string;
  /** The file that the address names, if it names one. Then `files` leaves out the folders beside it. */
  entry?: string | undefined;
  /** Absent where a mirror does not tell. */
  files?: ListedFile[] | undefined;
}

/** What a branch or tag points to. */
export interface Revision {
  repository: string;
  commit: string;
  /** A second best to the tree: it has no sizes or hashes, and is cut short in huge repositories. */
  paths: string[] | undefined;
}

/** The way to one Hub. */
export interface Hub {
  endpoint: string;
  settings: HttpSettings;
  signal: AbortSignal;
}

interface TreeEntry {
  type: string;
  path: string;
  size?: number;
  oid?: string;
}

interface RevisionInfo {
  id?: string;
  sha?: string;
  siblings?: { rfilename?: string }[];
}

/** Whether the server refused without the Hub's reasons: it may be a mirror that serves only some of the API. */
export function isUnexplained(error: unknown): error is TensorFerryError {
  if (!(error instanceof TensorFerryError) || error.reason) return false;
  return error.code === 'HTTP' || error.code === 'NOT_FOUND';
}

async function getJson(url: URL, { settings, signal }: Hub): Promise<{ json: unknown; headers: Headers }> {
  const { headers, bytes } = await fetchWhole(url, settings, signal).catch((error) => {
    throw error?.code === 'NETWORK' ? unreachable(url, error.status) : error;
  });
  try {
    return { json: JSON.parse(new TextDecoder().decode(bytes)), headers };
  } catch {
    throw strangeReply(url);
  }
}

function unreachable({ host, pathname }: URL, status: number | undefined): TensorFerryError {
  const repository = /\/api\/\w+\/(.+?)\/(revision|tree)\//.exec(pathname)?.[1];
  const why = status ? `it keeps answering HTTP ${status}. Try again later` : 'check the connection';
  const message = `Could not ask Hugging Face (${host}) for the files of ${repository}: ${why}.`;
  return new TensorFerryError('NETWORK', message, { status });
}

function strangeReply({ host }: URL): TensorFerryError {
  const message = `${host} does not answer as the Hugging Face Hub does. Check the connection, and \`hubUrl\` or HF_ENDPOINT.`;
  return new TensorFerryError('NETWORK', message);
}

/** Every page of a folder's entries. */
async function listTree(url: URL, hub: Hub): Promise<TreeEntry[]> {
  const entries: TreeEntry[] = [];
  for (let page = 0; page < MAX_PAGES && entries.length <= MAX_ENTRIES; page++) {
    const { json, headers } = await getJson(url, hub);
    if (!Array.isArray(json)) throw strangeReply(url);
    for (const entry of json) if (typeof entry?.path === 'string') entries.push(entry);
    const next = /<[^>?]*(\?[^>]*)>\s*;\s*rel="?next\b/.exec(headers.get('link') ?? '')?.[1];
    if (!next) return entries;
    // Only the query is taken: a mirror passes on links to the Hub itself, which must not get the mirror's token.
    url = new URL(next, url);
  }
  const message = `The repository has more than ${MAX_ENTRIES} files or ${MAX_PAGES} pages of them. Name the model's folder.`;
  throw new TensorFerryError('LIMIT_EXCEEDED', message);
}

/** Splits a path after its last slash. */
export function splitPath(path: string): [folder: string, name: string] {
  const cut = path.lastIndexOf('/') + 1;
  return [path.slice(0, cut), path.slice(cut)];
}

/** Finds what the address's path is, with `list` giving the entries in a folder or, with `deep`, below it. */
async function findFiles(
  address: Address,
  list: (folder: string, deep: boolean) => Promise<TreeEntry[]>,
): Promise<Pick<Listing, 'folder' | 'entry' | 'files'>> {
  const { path } = address;
  const filesIn = (folder: string, entries: TreeEntry[]) =>
    entries
      .filter((entry) => entry.type === 'file' && entry.path.startsWith(folder))
      .map(({ path, size, oid }) => ({ path: path.slice(folder.length), size, content: oid }));
  const [parent, entry] = splitPath(path);
  const beside = path ? await list(parent, false) : [];
  if (beside.some((other) => other.type === 'file' && other.path === path)) {
    return { folder: parent, entry, files: filesIn(parent, beside) };
  }
  const folder = path && `${path}/`;
  if (path && !beside.some((other) => `${other.path}/`.startsWith(folder))) {
    throw notFound(entry, `${repositoryPath(address)} has no file or folder ${JSON.stringify(path)}.`, 404);
  }
  return { folder, files: filesIn(folder, await list(folder, true)) };
}

function apiUrl({ endpoint }: Hub, { kind }: Address, repository: string, rest: string): URL {
  return new URL(`${endpoint}/api/${kind}/${repository}/${rest}`);
}

export async function fetchRevision(address: Address, hub: Hub): Promise<Revision> {
  const url = apiUrl(hub, address, address.repository, `revision/${encodeURIComponent(address.revision)}`);
  const { id = '', sha = '', siblings } = ((await getJson(url, hub)).json ?? {}) as RevisionInfo;
  if (!COMMIT.test(sha)) throw strangeReply(url);
  return {
    repository: /^\w[\w.-]*\/\w[\w.-]*$/.test(id) ? id : address.repository,
    commit: sha,
    paths: Array.isArray(siblings) ? siblings.map((sibling) => `${sibling?.rfilename}`) : undefined,
  };
}

export async function fetchListing(address: Address, revision: Revision, hub: Hub): Promise<Listing> {
  const { repository, commit, paths } = revision;
  const list = async (folder: string, deep: boolean) => {
    const place = escapedPath(`${commit}/${folder}`.slice(0, -1));
    const url = apiUrl(hub, address, repository, `tree/${place}${deep ? '?recursive=true' : ''}`);
    try {
      return await listTree(url, hub);
    } catch (error) {
      // This also covers a folder that is not there, which the other list then does not have either.
      if (!isUnexplained(error) || !paths) throw error;
      return paths.map((path) => ({ type: 'file', path }));
    }
  };
  return { repository, commit, ...(await findFiles(address, list)) };
}
