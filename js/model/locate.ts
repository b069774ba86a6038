// From what the caller gave to the model's files: on the Hub or not, and through the cache or not.
import type { ModelCache } from '../cache/model-cache.js';
import { addToken, type HubOptions, hubEndpoint, isHubFile, isRepository } from '../hub/index.js';
import type { Listing } from '../hub/listing.js';
import { directly, type OpenFile } from '../source/opener.js';
import { type HttpSettings, httpSettings } from '../source/options.js';
import { type ModelSource, resolveOrigin, type SourceOptions } from '../source/origin.js';
import type { Origin } from '../source/source.js';

type Options = SourceOptions & HubOptions & { variant?: string | undefined };

/** Where a model's files are. */
export interface Located {
  origin: Origin;
  /** Whether the caller asked for a cache, and the model is remote. */
  wantsCache: boolean;
  /** Present if so, and if there is storage. */
  cache: ModelCache | undefined;
}

const importHub = () => import('../hub/repository.js');
const hasToken = ({ headers }: HttpSettings) => headers.has('authorization');

async function openCache(href: string, settings: HttpSettings): Promise<ModelCache | undefined> {
  return (await import('../cache/model-cache.js')).ModelCache.open(href, settings);
}

function opener(settings: HttpSettings, cache: ModelCache | undefined): OpenFile {
  return cache ? (url, pin) => cache.file(url, pin) : directly(settings);
}

async function locateRepository(link: string, options: Options, signal: AbortSignal): Promise<Located> {
  const endpoint = hubEndpoint(options);
  const settings = httpSettings(options);
  const wantsCache = !!options.cache;
  addToken(settings, endpoint);
  const [hub, cache] = await Promise.all([importHub(), wantsCache ? openCache(link, settings) : undefined]);
  const address = hub.parseAddress(link);
  settings.explain = (response) => hub.explainRefusal(response, address, hasToken(settings));
  const list = (signal: AbortSignal, stored?: Listing) =>
    hub.listRepository(address, { endpoint, settings, signal }, stored);
  const listing = await (cache?.listing(options.variant, signal, list) ?? list(signal));
  if (!listing.commit) {
    settings.onWarning?.(
      `${endpoint} does not tell the repository's commit, so the files are not pinned to one.`,
    );
  }
  const origin = await hub.repositoryOrigin(endpoint, address, listing, opener(settings, cache));
  return { origin, wantsCache, cache };
}

export async function locate(source: ModelSource, options: Options, signal: AbortSignal): Promise<Located> {
  const link = typeof source === 'string' || source instanceof URL ? `${source}` : '';
  if (isRepository(link)) return locateRepository(link, options, signal);
  let wantsCache = false;
  let cache: ModelCache | undefined;
  const connect = async (url: URL) => {
    const settings = httpSettings(options);
    addToken(settings, url.href);
    wantsCache = !!(options.cache && url.host);
    const [hub, opened] = await Promise.all([
      isHubFile(url) && importHub(),
      wantsCache && openCache(url.href, settings),
    ]);
    if (hub) settings.explain = (response) => hub.explainForFile(response, url, hasToken(settings));
    cache = opened || undefined;
    return opener(settings, cache);
  };
  const origin = await resolveOrigin(source, options, connect);
  return { origin, wantsCache, cache };
}
