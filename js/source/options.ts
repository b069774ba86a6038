import { invalidArgument } from '../errors.js';

/** How a model's files are fetched. They apply to URLs, and to every file of the model. */
export interface SourceOptions {
  /** Sent with every request, such as `{ Authorization: 'Bearer …' }`. */
  headers?: RequestInit['headers'] | undefined;
  /** Used in place of the global `fetch`. */
  fetch?: ((url: string, init: RequestInit) => Promise<Response>) | undefined;
  /** Keeps files in the origin private file system as they stream, and reads them from there next time. */
  cache?: boolean | undefined;
  /** How often a request is repeated in a row without getting a new byte. Default 6. */
  retries?: number | undefined;
  /** Milliseconds of silence after which a request is repeated. Default 30,000; `Infinity` waits for ever. */
  stallTimeout?: number | undefined;
  /** Told when a load goes on with something missing, such as a cache that is full. */
  onWarning?: ((message: string) => void) | undefined;
}

export interface HttpSettings {
  headers: Headers;
  fetch: NonNullable<SourceOptions['fetch']>;
  retries: number;
  stallTimeout: number;
}

export function httpSettings(options: SourceOptions): HttpSettings {
  const { fetch = globalThis.fetch, retries = 6, stallTimeout = 30_000 } = options;
  if (!(retries >= 0 && stallTimeout > 0 && typeof fetch === 'function')) {
    throw invalidArgument('`retries` must be 0 or more, `stallTimeout` above 0, and `fetch` a function.');
  }
  try {
    return { headers: new Headers(options.headers), fetch, retries, stallTimeout };
  } catch {
    // The platform's own error quotes the value, which may be a token.
    throw invalidArgument('`headers` holds an invalid name or value.');
  }
}
