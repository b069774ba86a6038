// An open model, and what the panels need to know about its tensors.
import { type Model, type ModelTensor, openModel } from 'tensorferry';
import { storedSize } from 'tensorferry/inspect';
import { fetchWithToken } from '../ui/access.js';
import { endOutage, reportOutage } from '../ui/outage.js';
import { readLink } from './link.js';
import { asChoice, type Source } from './source.js';

export interface Opened {
  readonly model: Model;
  /** Whether reading it costs a download. */
  readonly remote: boolean;
  readonly fileName: string;
  /** Aborts when the model is closed. */
  readonly signal: AbortSignal;
}

/** Opens a model, which stays open until `signal` aborts. */
export async function open(source: Source, signal: AbortSignal): Promise<Opened> {
  const { from, variant, partial } = source;
  const remote = typeof from === 'string';
  const send = fetchWithToken();
  async function fetch(url: string, init: RequestInit) {
    const response = await send(url, init);
    if (response.ok) endOutage();
    return response;
  }
  signal.addEventListener('abort', endOutage);
  const options = { variant, partial, signal, fetch, onRetry: reportOutage };
  const model = await openModel(remote ? readLink(from) : from, options).catch((error) => {
    throw asChoice(error, source) ?? error;
  });
  if (signal.aborted) model.close();
  signal.throwIfAborted();
  signal.addEventListener('abort', () => model.close());
  return { model, remote, signal, fileName: model.files[0]?.name || 'model' };
}

export const typeName = (tensor: ModelTensor) => tensor.scheme ?? tensor.dtype;

export const valueCount = (tensor: ModelTensor) => tensor.shape.reduce((product, size) => product * size, 1);

export function downloadBytes({ model, remote }: Opened, tensor: ModelTensor): number {
  return remote ? storedSize(model, tensor) : 0;
}
