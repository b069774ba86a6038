// The model in a few lines, at the top of the sidebar.
import type { ModelTensor } from 'tensorferry';
import { type Opened, valueCount } from '../open/opened.js';
import { button, type Child, el, nameLabel } from '../ui/dom.js';
import { needsConfig } from '../ui/failure.js';
import { counted, formatBytes, formatCompact, joined, sum } from '../ui/numbers.js';
import { typeBar } from './sizes.js';

const FORMATS = { gguf: 'GGUF', safetensors: 'safetensors', rdrr: 'shard manifest' };

/** Says how many tensors cannot be read, and why the first of them cannot. */
export function unreadableWarning(tensors: ModelTensor[], show: (tensor: ModelTensor) => void): Child {
  const unreadable = tensors.filter(({ problem }) => problem);
  const [first] = unreadable;
  if (!first?.problem) return undefined;
  return el(
    'p',
    'warning',
    `${counted(unreadable.length, 'tensor')} cannot be read. `,
    needsConfig(first.problem) && 'The model’s config.json is missing or does not fit. ',
    button('See why', () => show(first), { class: 'link' }),
  );
}

export function summary(
  { model, fileName }: Opened,
  tensors: ModelTensor[],
  ...remarks: Child[]
): HTMLElement {
  const bytes = sum(model.files.map(({ size }) => size ?? 0));
  const parts = [
    FORMATS[model.format],
    counted(tensors.length, 'tensor'),
    `${formatCompact(sum(tensors.map(valueCount)))} values`,
    bytes > 0 && formatBytes(bytes),
    model.files.length > 1 && counted(model.files.length, 'file'),
  ];
  return el(
    'div',
    'summary',
    el('h1', { class: 'row', title: fileName }, nameLabel(fileName)),
    el('p', {}, joined(parts)),
    ...remarks,
    typeBar(model),
  );
}
