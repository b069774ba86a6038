import { storedSize, storedType } from '../inspect/describe.js';
import { elementCount } from '../inspect/layout.js';
import type { ModelTensor } from '../location.js';
import type { Model } from '../model/model.js';
import type { Command } from './command.js';
import { formatBytes, formatCount, formatShape, plural, preview, section } from './text.js';

const valueCount = (tensors: ModelTensor[]) =>
  tensors.reduce((sum, { shape }) => sum + elementCount(shape), 0);

function sizeByType(model: Model, tensors: ModelTensor[]): string[][] {
  const groups = new Map<string, ModelTensor[]>();
  for (const tensor of tensors) {
    const group = groups.get(storedType(tensor)) ?? [];
    group.push(tensor);
    groups.set(storedType(tensor), group);
  }
  return [...groups]
    .map(([type, group]) => ({
      type,
      group,
      bytes: group.reduce((sum, tensor) => sum + storedSize(model, tensor), 0),
    }))
    .sort((a, b) => b.bytes - a.bytes)
    .map(({ type, group, bytes }) => [
      type,
      formatCount(group.length),
      formatCount(valueCount(group)),
      formatBytes(bytes),
    ]);
}

function describe(model: Model, tensors: ModelTensor[]): string[] {
  const totals = [
    plural(model.files.length, 'file'),
    plural(tensors.length, 'tensor'),
    plural(valueCount(tensors), 'value'),
  ];
  const metadata = [...model.metadata].map(([key, value]) => [key, preview(value)]);
  const rows = tensors.map((tensor) => [
    tensor.name,
    storedType(tensor),
    formatShape(tensor.shape),
    tensor.size === undefined ? '' : formatBytes(storedSize(model, tensor)),
    tensor.problem?.message ?? '',
  ]);
  return [
    `${model.format}: ${totals.join(', ')}`,
    ...section('ll', ['Key', 'Value'], metadata),
    ...section('lllrl', ['Tensor', 'Type', 'Shape', 'Size'], rows),
    ...section('lrrr', ['Type', 'Tensors', 'Values', 'Size'], sizeByType(model, tensors)),
  ];
}

/** Lists the metadata and tensors, from the headers alone. */
export const inspect: Command = {
  models: 1,
  operands: [0, 0],
  async run({ models: [model] }) {
    const { format, files } = model;
    const tensors = [...model.tensors.values()];
    return {
      json: () => ({
        format,
        files,
        metadata: Object.fromEntries(model.metadata),
        tensors: tensors.map((tensor) => ({ ...tensor, storedSize: storedSize(model, tensor) })),
      }),
      lines: () => describe(model, tensors),
    };
  },
};
