// Reads `hf://` names and the URLs of repository pages.
import { invalidArgument } from '../errors.js';

/** A place in a repository. All parts are plain text, not URL syntax. */
export interface Address {
  kind: 'models' | 'datasets' | 'spaces';
  /** `owner/name`, or the name alone for the oldest repositories. */
  repository: string;
  revision: string;
  /** A file or folder, without a slash at either end; empty for the whole repository. */
  path: string;
}

const KIND = '(?:(?<kind>models|datasets|spaces)/)?';
/** Only the revisions of pull requests and conversions may hold a slash that is not escaped. */
const REVISION = String.raw`(?<revision>refs/(?:pr/\d+|convert/[\w.-]+)|[^/]+)`;
const PATH = '(?:/(?<path>.*))?';
const PART = String.raw`\w(?:[\w.-]*\w)?`;
/** Without an owner, a path can only follow a revision. */
const NAME = new RegExp(`^${KIND}(?<repository>${PART}(?:/${PART}|(?=@|/?$)))(?:@${REVISION})?${PATH}$`);
const PAGE = new RegExp(
  `^/${KIND}(?<repository>(?:${PART}/)??${PART})(?:/(?:tree|commit)/${REVISION}${PATH})?/?$`,
);

/** Text with a stray `%` is taken as it is. */
function unescaped(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** `link` has passed `isRepository`. */
export function parseAddress(link: string): Address {
  const page = /^hf:/i.test(link) ? undefined : new URL(link);
  const parts = (page ? PAGE.exec(page.pathname) : NAME.exec(link.slice('hf://'.length)))?.groups;
  // A repository's page shows the header of one of its files under this parameter.
  const path = page?.searchParams.get('show_file_info') ?? unescaped(parts?.path ?? '');
  const segments = path.split('/').filter(Boolean);
  const revision = unescaped(parts?.revision ?? 'main');
  if (!parts?.repository || [revision, ...segments].some((name) => /^\.\.?$|\p{Cc}|\p{Cs}/u.test(name))) {
    throw invalidArgument('A repository is named like hf://owner/name[@revision][/path], without `..`.');
  }
  const kind = (parts.kind ?? 'models') as Address['kind'];
  return { kind, repository: parts.repository, revision, path: segments.join('/') };
}

export const escapedPath = (path: string) => path.split('/').map(encodeURIComponent).join('/');

/** The repository as the Hub's URLs name it: only models go without their kind. */
export function repositoryPath({ kind, repository }: Address): string {
  return kind === 'models' ? repository : `${kind}/${repository}`;
}

/** One spelling for all the links to one place. */
export function formatAddress(address: Address): string {
  const { repository, revision, path } = address;
  // Without an owner, only the revision sets the path apart from the name.
  const implied = revision === 'main' && (repository.includes('/') || !path);
  const at = implied ? '' : `@${encodeURIComponent(revision)}`;
  return `hf://${repositoryPath(address)}${at}${path && `/${escapedPath(path)}`}`;
}
