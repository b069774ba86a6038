// The state of the view. It is kept in the query string, so that it can be shared and outlasts a reload.
// Local files have no address, so the state of their view is kept in the history entry alone.

type ModelKey = 'url' | 'files' | 'variant' | 'partial' | 'compare' | 'compare-variant' | 'compare-partial';
type ViewKey = 'tab' | 'tensor' | 'slice' | 'view' | 'cell' | 'contrast' | 'show' | 'form';
type ChoiceKey = 'key' | 'token' | 'route' | 'finding' | 'sort' | 'chart' | 'kind';
export type Key = ModelKey | ViewKey | ChoiceKey | `find-${string}`;
export type State = Partial<Record<Key, string | undefined>>;

interface Entry {
  /** The same in all entries that were made while one model was open. */
  readonly visit: number;
  readonly state: State;
}

/** Safari allows a page 100 changes of its address in 30 seconds. */
const WRITE_MILLISECONDS = 320;

let entry: Entry = { visit: 0, state: {} };
let lastWrite = Number.NEGATIVE_INFINITY;
let nextWrite: ReturnType<typeof setTimeout> | undefined;

function address(): string {
  const fields = Object.entries(entry.state.files ? {} : entry.state).filter(
    (field): field is [string, string] => !!field[1],
  );
  // These three need no escape in a query, and the address is easier to read without.
  const query = `${new URLSearchParams(fields)}`.replace(/%2C|%2F|%3A/g, decodeURIComponent);
  return query ? `?${query}` : location.pathname;
}

function write(): void {
  clearTimeout(nextWrite);
  nextWrite = undefined;
  lastWrite = performance.now();
  history.replaceState(entry, '', address());
}

/** Takes the state from the history entry that the browser is on. Returns whether it is of another model. */
export function readAddress(): boolean {
  const stored: Entry | null = history.state;
  if (stored?.visit === entry.visit) {
    // Within one model, Back returns to a tab, which is still as the visitor left it.
    remember({ tab: stored.state.tab });
    return false;
  }
  const { files: _, ...query } = Object.fromEntries(new URLSearchParams(location.search));
  entry = { visit: stored?.visit ?? Math.random(), state: stored?.state.files ? stored.state : query };
  return true;
}

/** Starts a history entry: for another model if its `state` is given, and otherwise for a jump within this one. */
export function pushAddress(state?: State): void {
  write();
  if (state) entry = { visit: Math.random(), state };
  history.pushState(entry, '', address());
}

export const recall = (key: Key) => entry.state[key];

/** A list of exactly `count` finite numbers, or undefined. */
export function recallNumbers(key: Key, count: number): number[] | undefined {
  const numbers = (recall(key) || undefined)?.split(',').map(Number);
  return numbers?.length === count && numbers.every(Number.isFinite) ? numbers : undefined;
}

export function remember(changes: State): void {
  Object.assign(entry.state, changes);
  nextWrite ??= setTimeout(write, lastWrite + WRITE_MILLISECONDS - performance.now());
}
