// Shows an error with what a visitor can do about it.
import { type ErrorCode, TensorFerryError } from 'tensorferry';
import { type Child, el } from './dom.js';

/** The library's messages advise programmers; these add what can be done from this page. */
const REMEDIES: Partial<Record<ErrorCode, string>> = {
  NOT_A_MODEL: 'The viewer opens GGUF files, safetensors files and their indexes, and shard manifests.',
  NETWORK: 'If the server does not allow other sites to read it, download the file and drop it here.',
  NOT_FOUND: 'For a model in several files, choose or drop all of them together, with any config.json.',
  SOURCE_CHANGED: 'Open the model again to see the new version.',
  OUT_OF_MEMORY: 'Loading “as stored” needs the least memory.',
};

export function failure(error: unknown, ...actions: Child[]): HTMLElement {
  const code = error instanceof TensorFerryError ? error.code : undefined;
  const remedy = code && REMEDIES[code];
  return el(
    'div',
    { class: 'failure', role: 'alert' },
    code && el('code', {}, code),
    el('p', {}, error instanceof Error ? error.message : `${error}`),
    remedy && el('p', {}, remedy),
    ...actions,
  );
}
