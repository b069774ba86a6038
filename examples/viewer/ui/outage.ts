// Tells the visitor when the library is waiting for a server to come back.
import type { RetryNotice } from 'tensorferry';
import { el, fill } from './dom.js';

/** The style sheet shows it only while something on the page is in progress, so it goes when that is cancelled. */
export const outageNotice = el('p', { class: 'outage appear-late', role: 'status' });

function cause(status: number | undefined): string {
  if (status === 429) return 'The server asks for a pause (HTTP 429)';
  if (status) return `The server is having trouble (HTTP ${status})`;
  return navigator.onLine ? 'The server is not answering' : 'This device is offline';
}

export function reportOutage({ status, delay }: RetryNotice): void {
  const when = delay < 1000 ? '' : ` in ${Math.round(delay / 1000)} s`;
  fill(outageNotice, `${cause(status)}. Trying again${when}; what has arrived is kept.`);
}

export const endOutage = () => fill(outageNotice);
