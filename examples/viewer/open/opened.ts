// An open model, and what the panels need to know about its tensors.
import { type Model, type ModelTensor, openModel } from 'tensorferry';
import { sum } from '../ui/numbers.js';
import { headersFor } from './access.js';

export type Source = string | File[];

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
  const remote = typeof source === 'string';
  const model = await openModel(source, { signal, headers: remote ? headersFor(source) : undefined });
  if (signal.aborted) model.close();
  signal.throwIfAborted();
  signal.addEventListener('abort', () => model.close());
  return { model, remote, signal, fileName: model.files[0]?.name || 'model' };
}

export const typeName = (tensor: ModelTensor) => tensor.scheme ?? tensor.dtype;

export const valueCount = (tensor: ModelTensor) => tensor.shape.reduce((product, size) => product * size, 1);

/** The bytes of a tensor together with its scales and other companions. */
export function storedBytes(model: Model, tensor: ModelTensor): number {
  const companions = tensor.storage?.companions ?? [];
  return (
    (tensor.size ?? 0) + sum(companions.map(({ tensorId }) => model.storedTensors.get(tensorId)?.size ?? 0))
  );
}

export function downloadBytes({ model, remote }: Opened, tensor: ModelTensor): number {
  return remote ? storedBytes(model, tensor) : 0;
}
