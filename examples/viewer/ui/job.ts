// Work that can be replaced, cancelled or made to wait for consent.
import type { Progress } from 'tensorferry';
import { button, el, fill } from './dom.js';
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

  function show(...children: Node[]) {
    const hadFocus = element.contains(document.activeElement);
    fill(element, ...children);
    if (hadFocus) (element.querySelector('button') ?? element).focus();
  }

  function wait() {
    nextSignal();
    show(button(offer, start));
  }

  async function start() {
    const signal = nextSignal();
    const bar = el('progress', { 'aria-label': label });
    show(el('div', 'row appear-late', bar, button('Cancel', wait)));
    const onProgress = ({ loadedBytes, totalBytes }: Progress) => {
      bar.value = totalBytes && loadedBytes / totalBytes;
    };
    const result = await work({ signal, onProgress }).catch((error) =>
      failure(error, button('Try again', start)),
    );
    if (!signal.aborted) show(result);
  }

  if (downloadBytes <= SMALL_DOWNLOAD) start();
  else wait();
  return element;
}
