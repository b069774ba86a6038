// The test server laid out like the Hugging Face Hub: one origin checks a token and redirects to a signed URL on
// another, which sends no `Cache-Control`.
import { startServer } from './server.mjs';

export const TOKEN = { authorization: 'Bearer secret-token' };

/**
 * @typedef {object} HostMode
 * @property {number} [latency] Milliseconds before each reply of either origin, preflights included.
 * @property {number} [bytesPerSecond] The cap on each connection.
 * @property {number} [linkBytesPerSecond] The cap on all of them together.
 * @property {boolean} [open] Ask for no token.
 * @property {boolean} [bindRange] A signed URL is good only for the `Range` of the request that got it.
 * @property {number} [expiresAfter] Milliseconds for which a signed URL is good.
 * @property {boolean} [hideRefusals] The CDN's 403 has no CORS headers, so a browser sees a network failure.
 * @property {(request: import('./server.mjs').LoggedRequest) => import('./server.mjs').Behaviour} [front] More behaviour for the first origin.
 * @property {(request: import('./server.mjs').LoggedRequest) => import('./server.mjs').Behaviour} [cdn] More for the second.
 */

export async function startModelHost({ files = {}, http2, ...firstMode } = {}) {
  const [front, cdn] = await Promise.all([startServer({ http2 }), startServer({ files, http2 })]);
  /** What each signature was issued for. */
  const grants = [];
  let validFrom = 0;

  function resolve({ method, path, headers }, { open }) {
    if (method === 'OPTIONS') return {};
    if (!open && headers.authorization !== TOKEN.authorization) return { status: 401 };
    if (!cdn.files[path]) return { status: 404 };
    const signature = grants.push({ path, range: headers.range, issued: performance.now() }) - 1;
    return { redirect: cdn.url(`${encodeURI(path)}?X-Amz-Signature=${signature}`) };
  }

  function serve({ method, path, query, headers }, { bindRange, expiresAfter = Infinity, hideRefusals }) {
    const signature = Number(new URLSearchParams(query).get('X-Amz-Signature') ?? -1);
    const grant = signature >= validFrom && grants[signature];
    const isGood =
      grant?.path === path &&
      performance.now() < grant.issued + expiresAfter &&
      (!bindRange || grant.range === headers.range);
    return isGood || method === 'OPTIONS' ? {} : { status: 403, ...(hideRefusals && { cors: false }) };
  }

  const host = {
    front,
    cdn,
    files: cdn.files,
    url: front.url,
    /** How many redirects have been given since `reset`. */
    get resolves() {
      return front.log.filter(({ status }) => status === 302).length;
    },
    /** Makes every signed URL so far expire. */
    expire() {
      validFrom = grants.length;
    },
    /** Clears the logs and sets the mode. @param {HostMode} mode */
    reset(mode = {}) {
      const { latency, bytesPerSecond, linkBytesPerSecond } = mode;
      const link = { latency, bytesPerSecond, linkBytesPerSecond };
      front.reset((request) => ({ latency, ...resolve(request, mode), ...mode.front?.(request) }));
      cdn.reset((request) => ({ ...link, ...serve(request, mode), ...mode.cdn?.(request) }));
    },
    idle: () => Promise.all([front.idle(), cdn.idle()]),
    close: () => Promise.all([front.close(), cdn.close()]),
  };
  host.reset(firstMode);
  return host;
}
