// From what the caller gave to the model's files: on the Hub or not, and through the cache or not.
import type { ModelCache } from '../cache/model-cache.js';
import { addToken, type HubOptions, hubEndpoint, isRepository, plainLink } from '../hub/index.js';
import type { Listing } from '../hub/listing.js';
import { directly, type OpenFile } from '../source/opener.js';
import { type HttpSettings, httpSettings } from '../source/options.js';
import { type ModelSource, resolveOrigin, type SourceOptions } from '../source/origin.js';
import type { Origin } from '../source/source.js';

type Options = SourceOptions & HubOptions & { variant?: string | undefined };

/** Where a model's files are. */
export interface Located {
  origin: Origin;
  /** Absent unless the caller asked for one, the model is remote and there is storage. */
  cache: ModelCache | undefined;
  /** Whether the caller asked for one for a remote model. */
  wantsCache: boolean;
}

async function openCache(href: string, settings: HttpSettings, { cache }: Options) {
  if (!cache) return undefined;
  return (await import('../cache/model-cache.js')).ModelCache.open(href, settings);
}

function opener(settings: HttpSettings, cache: ModelCache | undefined): OpenFile {
  return cache ? (url, pin) => cache.file(url, pin) : directly(settings);
}

async function locateRepository(link: string, options: Options, signal: AbortSignal): Promise<Located> {
  const endpoint = hubEndpoint(options);
  const settings = httpSettings(options);
  addToken(settings, endpoint);
  const { explainRefusal, listRepository, parseAddress, repositoryOrigin } = await import(
    '../hub/repository.js'
  );
  const address = parseAddress(link);
  settings.explain = (response) => explainRefusal(response, address, settings.headers.has('authorization'));
  const cache = await openCache(link, settings, options);
  const list = (signal: AbortSignal, stored?: Listing) =>
    listRepository(address, { endpoint, settings, signal }, stored);
  const listing = await (cache?.listing(options.variant, signal, list) ?? list(signal));
  if (!listing.commit) {
    settings.onWarning?.(
      `${endpoint} does not tell the repository's commit, so the files are not pinned to one.`,
    );
  }
  const origin = await repositoryOrigin(endpoint, address, listing, opener(settings, cache));
  return { origin, cache, wantsCache: !!options.cache };
}

export async function locate(source: ModelSource, options: Options, signal: AbortSignal): Promise<Located> {
  const link = typeof source === 'string' || source instanceof URL ? `${source}` : '';
  if (isRepository(link)) return locateRepository(link, options, signal);
  let cache: ModelCache | undefined;
  let wantsCache = false;
  const origin = await resolveOrigin(
    link === plainLink(link) ? source : plainLink(link),
    options,
    async (url) => {
      const settings = httpSettings(options);
      addToken(settings, url.href);
      wantsCache = !!(options.cache && url.host);
      if (wantsCache) cache = await openCache(url.href, settings, options);
      return opener(settings, cache);
    },
  );
  return { origin, cache, wantsCache };
}
