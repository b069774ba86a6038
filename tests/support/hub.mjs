// A loopback Hugging Face Hub: its revision and tree API, `/resolve/`, and the error headers that its own client,
// huggingface_hub, goes by. Weights are redirected to a file host on another origin, as the Hub's are.
import { createHash } from 'node:crypto';
import { createServer } from 'node:http';
import { startServer } from './server.mjs';

const EXPOSED = 'X-Repo-Commit,X-Error-Code,X-Error-Message,ETag,Link,Accept-Ranges,Content-Range';
const API = /^\/api\/(models|datasets|spaces)\/(.+?)\/(revision|tree)\/([^/]+)(?:\/(.+))?$/;
const RESOLVE = /^\/(?:(datasets|spaces)\/)?(.+?)\/(resolve)\/([^/]+)\/(.+)$/;

const hashes = new WeakMap();
function hashOf(content) {
  const sha1 = (data) => createHash('sha1').update(data).digest('hex');
  if (typeof content === 'string') return sha1(content);
  if (!hashes.has(content))
    hashes.set(content, sha1(ArrayBuffer.isView(content) ? content : `${Math.random()}`));
  return hashes.get(content);
}

/** The commit that holds exactly these files. */
export const commitOf = (files) =>
  hashOf(JSON.stringify(Object.entries(files).map(([path, content]) => [path, hashOf(content)])));

const json = (value, headers) => ({ status: 200, body: JSON.stringify(value), headers });
const refusal = (status, message, code) => ({
  status,
  body: JSON.stringify({ error: message }),
  headers: { 'x-error-message': message, ...(code && { 'x-error-code': code }) },
});

function treeOf(files, folder, recursive) {
  const entries = new Map();
  for (const [path, content] of Object.entries(files).filter(([path]) => path.startsWith(folder))) {
    const names = path.slice(folder.length).split('/');
    for (let depth = 1; depth <= (recursive ? names.length : 1); depth++) {
      const at = folder + names.slice(0, depth).join('/');
      const facts =
        at === path
          ? { type: 'file', oid: hashOf(content), size: content.size ?? content.length }
          : { type: 'directory', size: 0 };
      entries.set(at, { ...facts, path: at });
    }
  }
  return [...entries.values()];
}

/**
 * @typedef {object} Repository
 * @property {Record<string, import('./server.mjs').Content>} files Those of `main`, by path. Earlier commits stay readable.
 * @property {Record<string, Repository['files']>} [revisions] Other branches and tags.
 * @property {boolean} [gated] Anyone may list it, but only `hub.token` may download.
 * @property {boolean} [private] Only `hub.token` sees it.
 * @property {string} [movedTo] Its present name.
 */

/**
 * `repositories` are by name, with `datasets/` or `spaces/` before those of other kinds. They, `pageSize` and
 * `intercept`, which may answer a logged request with `{ status, body, headers }` or `{ reset: true }`, can be
 * changed on the result. `cdn` is the file host, a server from `startServer`.
 * @param {Record<string, Repository>} repositories
 */
export async function startHub(repositories = {}) {
  const cdn = await startServer();
  const commits = new Map();
  const http = createServer((request, response) => {
    const url = new URL(hub.origin + request.url);
    const { method, headers } = request;
    const logged = { method, path: url.pathname, query: url.search, headers };
    if (method !== 'OPTIONS') hub.log.push(logged);
    const reply = method === 'OPTIONS' ? { status: 204 } : hub.intercept?.(logged) || answer(url, headers);
    if (reply.reset) return response.destroy();
    response.writeHead(reply.status, {
      'access-control-allow-origin': '*',
      'access-control-allow-headers': headers['access-control-request-headers'] ?? '',
      'access-control-expose-headers': EXPOSED,
      ...reply.headers,
    });
    response.end(reply.body);
  });
  await new Promise((resolve) => http.listen(0, '127.0.0.1', resolve));

  const hub = {
    origin: `http://127.0.0.1:${http.address().port}`,
    repositories,
    /** The token of an account that may read everything, and that of one which may read only what is public. */
    token: 'hf_member',
    strangerToken: 'hf_stranger',
    pageSize: 1000,
    intercept: undefined,
    log: [],
    cdn,
    reset(intercept) {
      Object.assign(hub, { intercept, log: [], pageSize: 1000 });
      cdn.reset();
    },
    close() {
      const closed = new Promise((resolve) => http.close(resolve));
      http.closeAllConnections();
      return Promise.all([closed, cdn.close()]);
    },
  };

  function answer(url, { authorization }) {
    const [, kind = 'models', id, action, ...rest] =
      API.exec(url.pathname) ?? RESOLVE.exec(url.pathname) ?? [];
    if (!action) return refusal(404, "Sorry, we can't find the page you are looking for.");
    const [revision, path] = rest.map((part = '') => decodeURIComponent(part));
    const token = authorization?.replace('Bearer ', '');
    if (token && ![hub.token, hub.strangerToken].includes(token)) {
      return refusal(401, 'Invalid credentials in Authorization header');
    }
    const repository = hub.repositories[kind === 'models' ? id : `${kind}/${id}`];
    if (!repository || (repository.private && token !== hub.token)) {
      return token
        ? refusal(404, 'Repository not found', 'RepoNotFound')
        : refusal(401, 'Invalid username or password.');
    }
    if (repository.movedTo) {
      return {
        status: 307,
        headers: { location: url.pathname.replace(`/${id}/`, `/${repository.movedTo}/`) + url.search },
      };
    }
    const named = { main: repository.files, ...repository.revisions };
    for (const files of Object.values(named)) commits.set(commitOf(files), { ...files });
    const files = named[revision] ?? commits.get(revision);
    if (!files) return refusal(404, `Invalid rev id: ${revision}`, 'RevisionNotFound');
    const sha = commitOf(files);
    if (action === 'revision') {
      const siblings = Object.keys(files).map((rfilename) => ({ rfilename }));
      return json({ id, sha, gated: !!repository.gated && 'auto', siblings });
    }
    if (action === 'tree')
      return treePage(url, treeOf(files, path && `${path}/`, url.searchParams.get('recursive') === 'true'));
    if (repository.gated && token !== hub.token) {
      return refusal(token ? 403 : 401, `Access to model ${id} is restricted.`, 'GatedRepo');
    }
    if (files[path] === undefined) return refusal(404, 'Entry not found', 'EntryNotFound');
    const stored = `/${hashOf(files[path])}`;
    cdn.files[stored] ??= files[path];
    const location = cdn.url(
      `${stored}?Expires=${hub.log.length}&Signature=signed${hub.log.length}&Key-Pair-Id=K`,
    );
    return { status: 302, headers: { location, 'x-repo-commit': sha } };
  }

  function treePage(url, entries) {
    if (!entries.length) return refusal(404, 'Entry not found', 'EntryNotFound');
    const start = Number(url.searchParams.get('cursor'));
    const end = start + hub.pageSize;
    url.searchParams.set('cursor', end);
    return json(entries.slice(start, end), end < entries.length && { link: `<${url}>; rel="next"` });
  }

  return hub;
}

/** The files of a model from `served-models.mjs`, as a repository holds them under `folder`. */
export function repositoryFiles({ files }, folder = '') {
  return Object.fromEntries(
    Object.entries(files).map(([path, content]) => [folder + path.split('/').at(-1), content]),
  );
}
