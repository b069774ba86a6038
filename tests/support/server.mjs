import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { createServer } from 'node:http';
import { createSecureServer } from 'node:http2';
import { extname, join, normalize } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { selfSignedCertificate } from './certificate.mjs';

/**
 * Bytes, text, a file on disk, or a synthetic file of any size whose `read` gives `[start, end)`.
 * @typedef {Uint8Array | string | { path: string } | { size: number, read(start: number, end: number): Uint8Array }} Content
 */

/**
 * How the server answers. With no field set it is a well-behaved static server that allows any origin.
 * @typedef {object} Behaviour
 * @property {number} [latency] Milliseconds before each reply.
 * @property {number} [bytesPerSecond] The cap on each connection.
 * @property {number} [linkBytesPerSecond] The cap on all the server's connections together.
 * @property {'ignore' | 'as200' | 'bare200'} [ranges] Send the whole file, or the slice under status 200, with or without `Content-Range`.
 * @property {number} [maxRange] The longest range served.
 * @property {'whole' | 'stored' | 'slice'} [gzip] Compress and ignore `Range`; serve ranges of the compressed file; compress each range.
 * @property {'hide' | false} [cors] Expose only the safelisted headers, or allow no other origin.
 * @property {Record<string, string | null>} [headers] Reply headers to set, by lower-case name; `null` removes one.
 * @property {number} [status] Answer with this status and a short text.
 * @property {string} [body] The text for `status`.
 * @property {string} [html] Answer 200 with this page.
 * @property {string} [redirect] Answer 302 with this location.
 * @property {boolean} [reset] Drop the connection without an answer.
 * @property {boolean} [hang] Never answer.
 * @property {number} [cutAfter] Drop the connection after this many body bytes.
 * @property {number} [endAfter] End the body cleanly after this many bytes, with no `Content-Length`.
 * @property {number} [stallAfter] Go silent after this many body bytes.
 */

/**
 * @typedef {object} LoggedRequest
 * @property {number} index Its place in the log.
 * @property {string} method
 * @property {string} path Decoded, without the query string.
 * @property {string} query With its `?`, or empty.
 * @property {import('node:http').IncomingHttpHeaders} headers
 * @property {number} [status]
 * @property {number} bytesSent Body bytes handed to the socket.
 */

const CHUNK = 1 << 20;
const TYPES = {
  '.css': 'text/css',
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript',
  '.json': 'application/json',
  '.mjs': 'text/javascript',
  '.svg': 'image/svg+xml',
  '.wasm': 'application/wasm',
};

/**
 * Starts a server on 127.0.0.1. `files` maps URL paths to content and `root` is a folder for all other paths.
 * `files` and `behaviour` can be changed on the result; putting another object in `files` changes that file's
 * `ETag` and `Last-Modified`. With `http2`, it speaks that over TLS, to a browser that ignores certificate errors.
 * @param {{ files?: Record<string, Content>, root?: string, http2?: boolean, behaviour?: Behaviour | ((request: LoggedRequest) => Behaviour | undefined) }} options
 */
export async function startServer({ files = {}, root, http2, behaviour = {} } = {}) {
  const versions = new Map();
  const sockets = new Set();
  const link = { due: 0 };
  const http = http2
    ? createSecureServer({ ...selfSignedCertificate(), maxSessionMemory: 1000 })
    : createServer({ keepAliveTimeout: 60_000 });
  http.on('request', (request, response) => {
    server.openRequests++;
    server.peakRequests = Math.max(server.peakRequests, server.openRequests);
    response.on('close', () => server.openRequests--);
    answer(request, response).catch((error) => response.destroy(error));
  });
  http.on('connection', (socket) => {
    sockets.add(socket);
    socket.on('close', () => sockets.delete(socket));
  });
  await new Promise((resolve) => http.listen(0, '127.0.0.1', resolve));

  const server = {
    origin: `${http2 ? 'https' : 'http'}://127.0.0.1:${http.address().port}`,
    files,
    behaviour,
    /** @type {LoggedRequest[]} */
    log: [],
    /** Replies that have neither finished nor been cancelled. */
    openRequests: 0,
    peakRequests: 0,
    /** Sockets, idle keep-alive ones included. */
    get openConnections() {
      return sockets.size;
    },
    get bytesSent() {
      return server.log.reduce((sum, request) => sum + request.bytesSent, 0);
    },
    url: (path) => server.origin + path,
    /** Resolves once no reply is open, and rejects if one stays open. */
    idle: () => until(() => server.openRequests === 0, 'the server to have no open request'),
    /** Clears the log and sets the behaviour. */
    reset(next = {}) {
      Object.assign(server, { behaviour: next, log: [], peakRequests: 0 });
    },
    close() {
      const closed = new Promise((resolve) => http.close(resolve));
      for (const socket of sockets) socket.destroy();
      return closed;
    },
  };

  async function find(path) {
    const content = server.files[path] ?? (root && { path: join(root, normalize(path)) });
    if (!content) return undefined;
    if (content.path) return diskFile(content.path);
    const known = versions.get(path) ?? { version: 0 };
    if (known.content !== content) versions.set(path, { content, version: known.version + 1 });
    return { ...memoryFile(content), modified: Date.UTC(2024, 0, versions.get(path).version) };
  }

  async function answer(request, response) {
    const { pathname, search: query } = new URL(server.origin + request.url);
    const { method, headers } = request;
    const path = decodeURIComponent(pathname);
    const logged = { index: server.log.length, method, path, query, headers, bytesSent: 0 };
    server.log.push(logged);
    const how = (typeof server.behaviour === 'function' ? server.behaviour(logged) : server.behaviour) ?? {};
    if (how.latency) await sleep(how.latency);
    if (how.hang) return;
    if (how.reset) return response.destroy();

    const reply = plainReply(request, how) ?? (await fileReply(await find(path), path, headers.range, how));
    const replyHeaders = {
      'content-length': how.endAfter < reply.body.size ? null : reply.body.size,
      ...corsHeaders(request, how),
      ...reply.headers,
      ...how.headers,
    };
    logged.status = reply.status;
    if (isGone(response)) return;
    response.writeHead(
      reply.status,
      Object.fromEntries(Object.entries(replyHeaders).filter(([, value]) => value !== null)),
    );
    await send(response, reply.body, how, logged, link);
  }

  return server;
}

/** Polls until `condition` holds, and fails after ten seconds. */
export async function until(condition, what = String(condition)) {
  for (const deadline = Date.now() + 10_000; !(await condition()); await sleep(2)) {
    if (Date.now() > deadline) throw new Error(`Timed out waiting for ${what}`);
  }
}

/** The same pseudo-random bytes for the same seed. */
export function seededBytes(length, seed = 1) {
  const words = new Uint32Array(Math.ceil(length / 4));
  for (let i = 0, state = Math.imul(seed, 0x9e3779b1) | 1; i < words.length; i++) {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    words[i] = state;
  }
  return Buffer.from(words.buffer, 0, length);
}

function memoryFile(content) {
  const bytes = typeof content === 'string' ? Buffer.from(content) : content;
  const read = content.read?.bind(content) ?? ((start, end) => bytes.subarray(start, end));
  return {
    size: content.size ?? bytes.length,
    *chunks(start, end) {
      for (let at = start; at < end; at += CHUNK) yield read(at, Math.min(at + CHUNK, end));
    },
  };
}

async function diskFile(path) {
  const info = await stat(path).catch(() => undefined);
  if (!info?.isFile()) return undefined;
  return {
    size: info.size,
    modified: info.mtimeMs,
    chunks: (start, end) =>
      start < end ? createReadStream(path, { start, end: end - 1, highWaterMark: CHUNK }) : [],
  };
}

const slice = (file, start, end) => ({
  size: end - start,
  chunks: (from, to) => file.chunks(start + from, start + to),
});

async function compressed(file) {
  const chunks = (async function* () {
    yield* file.chunks(0, file.size);
  })();
  return memoryFile(gzipSync(await buffer(chunks), { level: 1 }));
}

const textReply = (status, text, headers) => ({ status, headers, body: memoryFile(text) });

function corsHeaders(request, { cors }) {
  if (cors === false) return {};
  return {
    'access-control-allow-origin': '*',
    'access-control-allow-headers': request.headers['access-control-request-headers'] ?? null,
    'access-control-expose-headers': cors === 'hide' ? null : '*',
  };
}

function plainReply(request, { status, body = `Status ${status}`, html, redirect }) {
  if (request.method === 'OPTIONS') return textReply(204, '');
  if (status) return textReply(status, body);
  if (html) return textReply(200, html, { 'content-type': TYPES['.html'] });
  if (redirect) return textReply(302, '', { location: redirect });
}

async function fileReply(file, path, range, { ranges, maxRange = Infinity, gzip }) {
  if (!file) return textReply(404, 'Not found');
  const tag = `${file.size}-${file.modified}`;
  const headers = {
    'content-type': TYPES[extname(path)] ?? 'application/octet-stream',
    'content-encoding': gzip ? 'gzip' : null,
    'last-modified': new Date(file.modified).toUTCString(),
    etag: gzip ? `W/"${tag}-gzip"` : `"${tag}"`,
  };
  const asked = ranges !== 'ignore' && gzip !== 'whole' && /^bytes=(\d+)-(\d*)$/.exec(range ?? '');
  const stored = gzip && !(asked && gzip === 'slice') ? await compressed(file) : file;
  if (!asked) return { status: 200, headers, body: stored };

  const start = Number(asked[1]);
  if (start >= stored.size) return textReply(416, '', { 'content-range': `bytes */${stored.size}` });
  const end = Math.min(asked[2] ? Number(asked[2]) + 1 : Infinity, start + maxRange, stored.size);
  if (ranges !== 'bare200') headers['content-range'] = `bytes ${start}-${end - 1}/${stored.size}`;
  const body = slice(stored, start, end);
  return { status: ranges ? 200 : 206, headers, body: gzip === 'slice' ? await compressed(body) : body };
}

const isGone = (response) => (response.stream ?? response).destroyed;

/** Books `bytes` on a line that carries `rate` a second, and gives the time at which they are through. */
function book(line, bytes, rate) {
  // A reader that pauses earns no more than a moment of credit, as on a real link.
  if (rate) line.due = Math.max(line.due, performance.now() - 20) + (1000 * bytes) / rate;
  return rate ? line.due : 0;
}

async function send(response, body, how, logged, link) {
  const { cutAfter, endAfter, stallAfter, bytesPerSecond, linkBytesPerSecond } = how;
  const length = Math.min(body.size, cutAfter ?? endAfter ?? stallAfter ?? Infinity);
  const step = Math.ceil(
    Math.min((bytesPerSecond || Infinity) / 100, (linkBytesPerSecond || Infinity) / 400, CHUNK),
  );
  const connection = { due: performance.now() };
  response.flushHeaders();
  for await (const chunk of body.chunks(0, length)) {
    for (let at = 0; at < chunk.length; at += step) {
      const piece = chunk.subarray(at, at + step);
      const due = Math.max(
        book(connection, piece.length, bytesPerSecond),
        book(link, piece.length, linkBytesPerSecond),
      );
      if (due > performance.now()) await sleep(due - performance.now());
      if (isGone(response)) return;
      logged.bytesSent += piece.length;
      await write(response, piece);
    }
  }
  if (length === body.size || endAfter !== undefined) response.end();
  else if (cutAfter !== undefined) response.socket?.end();
}

function write(response, bytes) {
  return new Promise((resolve) => {
    response.once('close', resolve);
    response.write(bytes, () => {
      response.off('close', resolve);
      resolve();
    });
  });
}
