import { until } from '../async/abort.js';
import { Setback, withConnection } from './connection.js';
import { refused } from './failures.js';
import type { HttpSettings } from './options.js';
import { isTransient, Retries } from './retry.js';
import { Scheduler } from './scheduler.js';
import { fileName } from './url.js';

/** Fetches a small resource, such as a page of a host's API, with the retries that a model's files get. */
export async function fetchWhole(
  url: URL,
  settings: HttpSettings,
  signal: AbortSignal,
): Promise<{ headers: Headers; bytes: Uint8Array }> {
  const retries = new Retries(url, settings);
  const file = fileName(url);
  for (;;) {
    try {
      return await withConnection(Scheduler.of(url), settings, signal, async (connection) => {
        const response = await connection.fetch(url, Object.fromEntries(settings.headers));
        if (isTransient(response.status)) throw new Setback(response);
        if (!response.ok) throw settings.explain?.(response, file) ?? refused(file, response.status);
        const body = await until(connection.signal, response.arrayBuffer()).catch(() => {
          throw new Setback();
        });
        return { headers: response.headers, bytes: new Uint8Array(body) };
      });
    } catch (error) {
      if (!(error instanceof Setback)) throw error;
      if (!(await retries.wait(error.response, false, signal))) throw retries.error(error.response);
    }
  }
}
