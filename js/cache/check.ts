// Asks the server which of a file's stored copies, if any, is of its present version.
import { TensorFerryError } from '../errors.js';
import type { HttpSource } from '../source/http.js';
import { sameVersion } from '../source/version.js';
import type { Copy } from './copy.js';

const SAMPLE_BYTES = 1 << 14;
/** How long a slow or failing server may keep a stored model from opening. */
const CHECK_TIMEOUT = 10_000;
/** What an API sends in place of a file. */
const ERROR_BODY = /^\s*\{\s*"(error|errors|message|detail)"\s*:/;

/** Runs a check for a limited time. Undefined means that the server gave no answer worth having. */
export async function briefly<T>(
  signal: AbortSignal,
  check: (signal: AbortSignal) => Promise<T>,
): Promise<T | undefined> {
  const timeout = AbortSignal.timeout(CHECK_TIMEOUT);
  try {
    return await check(AbortSignal.any([signal, timeout]));
  } catch (error) {
    signal.throwIfAborted();
    if (timeout.aborted || isOutage(error)) return undefined;
    throw error;
  }
}

export const isOutage = (error: unknown) => error instanceof TensorFerryError && error.code === 'NETWORK';

async function fetchSample(http: HttpSource, start: number, length: number, signal: AbortSignal) {
  const cursor = http.open(start, start + length, signal);
  return cursor.read({ buffer: new ArrayBuffer(0) }, length).finally(() => cursor.close());
}

async function storedSample(copy: Copy, start: number, length: number, signal: AbortSignal) {
  const slab = { buffer: new ArrayBuffer(length) };
  const count = await copy.read(start, length, slab, 0, signal);
  return new Uint8Array(slab.buffer, 0, count);
}

const startsWith = (bytes: Uint8Array, start: Uint8Array) => start.every((byte, i) => byte === bytes[i]);

async function isCurrent(copy: Copy, http: HttpSource, head: Uint8Array, signal: AbortSignal) {
  const { size } = copy.record;
  const same = sameVersion(http.version ?? {}, copy.record);
  const lengthsAgree =
    size === undefined || (size === (http.size ?? size) && head.length === Math.min(size, SAMPLE_BYTES));
  if (same === false || !lengthsAgree) return false;
  const storedHead = await storedSample(copy, 0, head.length, signal);
  if (!startsWith(head, storedHead)) return false;
  if (same || storedHead.length === size) return true;
  if (!http.seekable) return storedHead.length > 0;
  // Two trainings of one model differ in the last bytes, but not in the header.
  const [first, end] = copy.stored.ranges.at(-1) ?? [0, 0];
  const start = Math.max(first, end - SAMPLE_BYTES);
  const tail = await storedSample(copy, start, end - start, signal);
  return tail.length > 0 && startsWith(await fetchSample(http, start, tail.length, signal), tail);
}

/** Complete copies first, and otherwise in the given order. */
export async function bestFirst(copies: readonly Copy[]): Promise<Copy[]> {
  for (const copy of copies) await copy.refreshed;
  return [...copies].sort((a, b) => Number(b.complete) - Number(a.complete));
}

/** `changed` if none is current. Throws `NETWORK` if the server does not answer with a file. `http` is unused so far. */
export async function findCurrent(
  copies: readonly Copy[],
  http: HttpSource,
  signal: AbortSignal,
): Promise<Copy | 'changed'> {
  const head = await fetchSample(http, 0, SAMPLE_BYTES, signal);
  for (const copy of await bestFirst(copies)) if (await isCurrent(copy, http, head, signal)) return copy;
  const isPage = http.version?.html && !copies.some(({ record }) => record.html);
  if (!isPage && !ERROR_BODY.test(new TextDecoder().decode(head))) return 'changed';
  const message = `The server answers with a sign-in page or an error in place of ${http.name || 'the file'}.`;
  throw new TensorFerryError('NETWORK', message, { file: http.name });
}
