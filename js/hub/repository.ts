// Turns an address into the files of one commit.
import { TensorFerryError } from '../errors.js';
import { notFound } from '../source/failures.js';
import { HttpSource } from '../source/http.js';
import type { OpenFile } from '../source/opener.js';
import { makeOrigin } from '../source/sibling.js';
import type { Origin } from '../source/source.js';
import { type Address, escapedPath, repositoryPath } from './address.js';
import {
  COMMIT,
  fetchListing,
  fetchRevision,
  type Hub,
  isUnexplained,
  type Listing,
  type Revision,
  splitPath,
} from './listing.js';

export { parseAddress } from './address.js';
export { explainForFile, explainRefusal } from './refusals.js';

const MODEL_FILE = /\.(gguf|safetensors|json)$/i;
/** Where nothing can be listed, a folder's model is looked for under the names that Transformers saves. */
const USUAL_NAMES = ['model.safetensors.index.json', 'model.safetensors'];

function fileUrl(endpoint: string, address: Address, revision: string, path: string): URL {
  const place = `${encodeURIComponent(revision)}/${escapedPath(path)}`;
  return new URL(`${endpoint}/${repositoryPath(address)}/resolve/${place}`);
}

/** For a mirror that serves files but not the API. */
async function guessListing(address: Address, hub: Hub, refusal: TensorFerryError): Promise<Listing> {
  const { repository, revision, path } = address;
  const commit = COMMIT.test(revision) ? revision : undefined;
  if (MODEL_FILE.test(path)) {
    const [folder, entry] = splitPath(path);
    return { repository, commit, folder, entry };
  }
  const folder = path && `${path}/`;
  for (const entry of USUAL_NAMES) {
    const source = new HttpSource(fileUrl(hub.endpoint, address, revision, folder + entry), hub.settings);
    try {
      await source.open(0, 1, hub.signal).read({ buffer: new ArrayBuffer(1) }, 1);
      return { repository, commit, folder, entry };
    } catch (error) {
      if (!isUnexplained(error)) throw error;
    } finally {
      source.close();
    }
  }
  const { code, status } = refusal;
  const message = `${new URL(hub.endpoint).host} does not list the files of ${repositoryPath(address)} (HTTP ${status}). Check the name and the token or, for a mirror, name the model's file: hf://${repository}/<file>.`;
  throw new TensorFerryError(code, message, { status });
}

/** What the address stands for now. `stored` is what it stood for when it was cached. */
export async function listRepository(address: Address, hub: Hub, stored?: Listing): Promise<Listing> {
  // A commit never changes.
  if (stored?.commit === address.revision) return stored;
  let revision: Revision;
  try {
    revision = await fetchRevision(address, hub);
  } catch (error) {
    if (isUnexplained(error)) return guessListing(address, hub, error);
    throw error;
  }
  return stored?.commit === revision.commit ? stored : fetchListing(address, revision, hub);
}

export async function repositoryOrigin(
  endpoint: string,
  address: Address,
  { repository, commit, folder, entry, files }: Listing,
  openFile: OpenFile,
): Promise<Origin> {
  const listed = files && new Map(files.map((file) => [file.path, file]));
  const open = (path: string) => {
    const file = listed?.get(path);
    const wouldBeListed = listed && !(entry && path.includes('/'));
    if (!file && wouldBeListed) {
      throw notFound(splitPath(path)[1], `${repository} has no file ${JSON.stringify(folder + path)}.`, 404);
    }
    const at = (revision: string) => fileUrl(endpoint, { ...address, repository }, revision, folder + path);
    return openFile(at(commit ?? address.revision), { url: at(address.revision), content: file?.content });
  };
  const start = entry ? await open(entry) : [...(listed?.keys() ?? [])];
  const sizes = new Map(files?.map(({ path, size }) => [path, size]));
  return { ...makeOrigin(start, (segments) => open(segments.join('/'))), sizes };
}
