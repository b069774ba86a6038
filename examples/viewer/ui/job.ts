// Work that can be replaced, cancelled or made to wait for consent.
import type { Progress } from 'tensorferry';
import { button, el, replace } from './dom.js';
import { failure } from './failure.js';
import { formatBytes } from './numbers.js';

/** Hands out signals, each of which aborts when the next is taken or `parent` aborts. */
export function latest(parent?: AbortSignal): () => AbortSignal {
  let current: AbortController | undefined;
  parent?.addEventListener('abort', () => current?.abort());
  return () => {
    current?.abort();
    current = new AbortController();
    if (parent?.aborted) current.abort();
    return current.signal;
  };
}

/** Delays `action` until calls have paused. */
export function debounced(action: () => void, milliseconds: number): () => void {
  let timer: ReturnType<typeof setTimeout> | undefined;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds);
  };
}

/** Runs `action` soon after each call, but so seldom that it takes no more than a tenth of the time. */
export function paced(action: () => void): () => void {
  let isDue = false;
  let rest = 0;
  function run() {
    const start = performance.now();
    isDue = false;
    action();
    rest = Math.max(250, 10 * (performance.now() - start));
  }
  return () => {
    if (!isDue) setTimeout(run, rest);
    isDue = true;
  };
}

/** Waits, and then throws if `signal` has aborted. */
export async function pause(milliseconds: number, signal: AbortSignal): Promise<void> {
  await new Promise((resolve) => setTimeout(resolve, milliseconds));
  signal.throwIfAborted();
}

export interface Transfer {
  readonly signal: AbortSignal;
  onProgress(progress: Progress): void;
}

/** Downloads up to this size start unasked. */
const SMALL_DOWNLOAD = 1.8e6;

/** Shows what `work` gives. Work that downloads much waits behind a button that says how much. */
export function meteredJob(
  label: string,
  downloadBytes: number,
  parent: AbortSignal,
  work: (transfer: Transfer) => Promise<Node>,
): HTMLElement {
  const element = el('div', { class: 'job', tabindex: -1 });
  const nextSignal = latest(parent);
  const offer = downloadBytes ? `${label} (downloads ${formatBytes(downloadBytes)})` : label;

  function wait() {
    nextSignal();
    replace(element, button(offer, start));
  }

  async function start() {
    const signal = nextSignal();
    const bar = el('progress', { 'aria-label': label });
    replace(element, el('div', 'row appear-late', bar, button('Cancel', wait)));
    const onProgress = ({ loadedBytes, totalBytes }: Progress) => {
      if (loadedBytes) bar.value = loadedBytes / totalBytes;
    };
    const result = await work({ signal, onProgress }).catch((error) => failure(error, start));
    if (!signal.aborted) replace(element, result);
  }

  if (downloadBytes <= SMALL_DOWNLOAD) start();
  else wait();
  return element;
}
