import { invalidArgument, type TensorFerryError } from '../errors.js';

/** A request that failed and is about to be repeated. */
export interface RetryNotice {
  /** The file's name, without folder or query string. */
  readonly file: string;
  /** The HTTP status, if the server answered. */
  readonly status: number | undefined;
  /** Milliseconds until the next attempt. */
  readonly delay: number;
  /** Milliseconds since the first of the failures in a row. */
  readonly waited: number;
}

/** How a model's files are fetched. They apply to URLs, and to every file of the model. */
export interface SourceOptions {
  /** Sent with every request to the URL's origin, such as `{ Authorization: 'Bearer …' }`. */
  headers?: RequestInit['headers'] | undefined;
  /** Used in place of the global `fetch`. */
  fetch?: ((url: string, init: RequestInit) => Promise<Response>) | undefined;
  /** Keeps files in the origin private file system as they stream, and reads them from there next time. */
  cache?: boolean | undefined;
  /** For how many milliseconds an outage or a rate limit is waited out. Default 300,000. */
  retryTimeout?: number | undefined;
  /** How often a request is repeated in a row without getting a new byte. By default only the time is limited. */
  retries?: number | undefined;
  /** Milliseconds of silence after which a request is repeated. Default 30,000; `Infinity` waits for ever. */
  stallTimeout?: number | undefined;
  /** Told before each wait for a server that is down or busy, while opening and during every later call. */
  onRetry?: ((notice: RetryNotice) => void) | undefined;
  /** Told when a load goes on with something missing, such as a full cache or a server that is down. */
  onWarning?: ((message: string) => void) | undefined;
}

/** What one file's requests learn for the model's other files. Copies of the settings share it. */
export interface HostFacts {
  /** The first file that was delivered. Until there is one, a failure more likely means a wrong URL. */
  knownUrl?: URL;
  /** Until this time, redirect targets are not reused, since one was refused. */
  noReuseUntil?: number;
  /** When the caller was last warned of an outage. */
  warnedAt?: number;
}

/** The options, checked and with their defaults. All files of a model get the same. */
export interface HttpSettings extends Pick<SourceOptions, 'onRetry' | 'onWarning'> {
  headers: Headers;
  fetch: NonNullable<SourceOptions['fetch']>;
  /** Whether `fetch` may add credentials by itself, and so must be given no URL of another origin. */
  fetchMayAuthorize: boolean;
  retries: number;
  retryTimeout: number;
  stallTimeout: number;
  host: HostFacts;
  /** Gives a better error for a refusal, where the host's headers say more than the status. */
  explain?: ((response: Response, file: string) => TensorFerryError | undefined) | undefined;
}

export function httpSettings(options: SourceOptions): HttpSettings {
  const {
    fetch = globalThis.fetch,
    retries = Infinity,
    retryTimeout = 300_000,
    stallTimeout = 30_000,
  } = options;
  const { onRetry, onWarning = console.warn } = options;
  if (!(retries >= 0 && retryTimeout >= 0 && stallTimeout > 0)) {
    throw invalidArgument('`retries` and `retryTimeout` must be 0 or more, and `stallTimeout` above 0.');
  }
  if (![fetch, onWarning, onRetry ?? fetch].every((value) => typeof value === 'function')) {
    throw invalidArgument('`fetch`, `onRetry` and `onWarning` must be functions.');
  }
  const headers = checkedHeaders(options.headers);
  const fetchMayAuthorize = fetch !== globalThis.fetch && ![...headers].length;
  return {
    headers,
    fetch,
    fetchMayAuthorize,
    retries,
    retryTimeout,
    stallTimeout,
    onRetry,
    onWarning,
    host: {},
  };
}

function checkedHeaders(headers: SourceOptions['headers']): Headers {
  try {
    return new Headers(headers);
  } catch {
    // The platform's own error quotes the value, which may be a token.
    throw invalidArgument('`headers` holds an invalid name or value.');
  }
}
