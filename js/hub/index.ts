// Tells which sources are Hugging Face's. Every page downloads this file; the rest of the folder comes on demand.
import { invalidArgument } from '../errors.js';
import type { HttpSettings } from '../source/options.js';

/** How repositories of the Hugging Face Hub are reached. */
export interface HubOptions {
  /** The URL of the Hub or a mirror of it. Default `https://huggingface.co`, or in Node `HF_ENDPOINT`. */
  hubUrl?: string | URL | undefined;
}

type Environment = Readonly<Record<string, string | undefined>>;

const PUBLIC_HUB = 'https://huggingface.co';
const PUBLIC_HOSTS = /^https?:\/\/(www\.)?(huggingface|hf)\.co(?=\/)/i;
/** The page of one file. The owner is optional, and a repository may itself be called `blob`. */
const FILE_PAGE = /^(\/(?:(?:datasets|spaces)\/)?(?:[^/?#]+\/)??[^/?#]+)\/blob\/(?!blob\/|resolve\/)/;
/** The page of a repository, or of one of its folders or commits. */
const REPOSITORY_PAGE =
  /^\/(?:(?:datasets|spaces)\/)?(?:[\w.-]+\/)??[\w.-]+(?:\/(?:tree|commit)\/[^?#]+)?\/?(?:[?#]|$)/;

let environment: Environment | undefined;

/** Gives the variables that hold `HF_ENDPOINT` and `HF_TOKEN`. Only the Node entry point calls it. */
export function setEnvironment(variables: Environment): void {
  environment = variables;
}

/** The Hub's URL, without a slash at its end. */
export function hubEndpoint({ hubUrl }: HubOptions): string {
  try {
    const url = new URL(hubUrl ?? (environment?.HF_ENDPOINT || PUBLIC_HUB), globalThis.location?.href);
    if (/^https?:$/.test(url.protocol)) return url.origin + url.pathname.replace(/\/+$/, '');
  } catch {}
  throw invalidArgument('`hubUrl` and HF_ENDPOINT must be http or https URLs.');
}

/** The same link with the Hub's main host name, and with the page of a file turned into the file. */
export function plainLink(link: string): string {
  if (!PUBLIC_HOSTS.test(link)) return link;
  return PUBLIC_HUB + link.replace(PUBLIC_HOSTS, '').replace(FILE_PAGE, '$1/resolve/');
}

/** Whether a link names a repository or a part of one, as opposed to being the URL of a file. */
export function isRepository(link: string): boolean {
  if (/^hf:\/\//i.test(link)) return true;
  return PUBLIC_HOSTS.test(link) && REPOSITORY_PAGE.test(link.replace(PUBLIC_HOSTS, ''));
}

/** Whether `url` lies on the Hub that the environment names, which alone may see `HF_TOKEN`. */
function onOwnHub(url: string): boolean {
  return `${url}/`.startsWith(`${environment?.HF_ENDPOINT?.replace(/\/+$/, '') || PUBLIC_HUB}/`);
}

/** Whether `url` is that of one file on the Hub. */
export function isHubFile({ origin, pathname, href }: URL): boolean {
  return pathname.includes('/resolve/') && (origin === PUBLIC_HUB || onOwnHub(href));
}

/** Adds `HF_TOKEN` to the settings of a model at `url`, if it belongs there and the caller gave no token. */
export function addToken({ headers }: HttpSettings, url: string): void {
  const token = environment?.HF_TOKEN?.trim();
  if (!token || headers.has('authorization') || !onOwnHub(url)) return;
  // The platform's own error would quote the token.
  if (/[^!-~]/.test(token)) throw invalidArgument('HF_TOKEN holds characters that no token has.');
  headers.set('authorization', `Bearer ${token}`);
}
