// The state of the view, kept in the query string so that it can be shared.
import { debounced } from './job.js';

type Key = 'url' | 'tab' | 'tensor' | 'slice' | 'view' | 'cell' | 'compare' | 'show';
export type State = Partial<Record<Key, string | undefined>>;

let state: State = {};
let shareable = true;

function address(): string {
  const entries = Object.entries(shareable ? state : {}).filter(
    (entry): entry is [string, string] => !!entry[1],
  );
  // These three need no escape in a query, and the address is easier to read without.
  const query = `${new URLSearchParams(entries)}`.replace(/%2C|%2F|%3A/g, decodeURIComponent);
  return query ? `?${query}` : location.pathname;
}

/** Browsers limit how often a page may change its address. */
const write = debounced(() => history.replaceState(null, '', address()), 150);

export function readAddress(): void {
  state = Object.fromEntries(new URLSearchParams(location.search));
  shareable = true;
}

/** Starts a history entry for another model. Local files have no address, so theirs stays empty. */
export function navigate(source: string | File[]): void {
  history.replaceState(null, '', address());
  shareable = typeof source === 'string';
  state = typeof source === 'string' ? { url: source } : {};
  history.pushState(null, '', address());
}

export const recall = (key: Key) => state[key];

/** A list of exactly `count` finite numbers, or undefined. */
export function recallNumbers(key: Key, count: number): number[] | undefined {
  const numbers = state[key]?.split(',').map(Number);
  return numbers?.length === count && numbers.every(Number.isFinite) ? numbers : undefined;
}

export function remember(changes: State): void {
  Object.assign(state, changes);
  write();
}
