import { elementCount } from '../inspect/layout.js';
import type { ModelTensor } from '../location.js';
import type { Model } from '../model/model.js';
import type { Command } from './command.js';
import { storedBytes } from './progress.js';
import { formatBytes, formatCount, formatShape, plural, shorten, table, toJson } from './text.js';

const SHOWN_ITEMS = 6;
const SHOWN_CHARACTERS = 100;

function preview(value: unknown): string {
  if (Array.isArray(value) || ArrayBuffer.isView(value)) {
    const items = value as unknown[];
    const shown = shorten(Array.from(items.slice(0, SHOWN_ITEMS), preview).join(', '), SHOWN_CHARACTERS);
    return items.length > SHOWN_ITEMS ? `[${shown}, …] (${plural(items.length, 'item')})` : `[${shown}]`;
  }
  // The shortest decimal of a float32 would otherwise be buried in the digits of its double.
  if (typeof value === 'number' && !Number.isInteger(value)) return `${Number(value.toPrecision(7))}`;
  const isNumber = typeof value === 'number' || typeof value === 'bigint';
  return isNumber ? `${value}` : shorten(toJson(value), SHOWN_CHARACTERS);
}

const typeName = ({ dtype, scheme }: ModelTensor) =>
  scheme && scheme.toUpperCase() !== dtype ? `${dtype} (${scheme})` : dtype;

const valueCount = (tensors: ModelTensor[]) =>
  tensors.reduce((sum, { shape }) => sum + elementCount(shape), 0);

function sizeByType(tensors: ModelTensor[]): string[][] {
  const groups = new Map<string, ModelTensor[]>();
  for (const tensor of tensors) {
    const group = groups.get(typeName(tensor)) ?? [];
    group.push(tensor);
    groups.set(typeName(tensor), group);
  }
  return [...groups]
    .map(([type, group]) => ({ type, group, bytes: storedBytes(group) }))
    .sort((a, b) => b.bytes - a.bytes)
    .map(({ type, group, bytes }) => [
      type,
      formatCount(group.length),
      formatCount(valueCount(group)),
      formatBytes(bytes),
    ]);
}

const section = (alignment: string, headings: string[], rows: string[][]) =>
  rows.length ? ['', ...table(alignment, [headings, ...rows])] : [];

function describe(model: Model, tensors: ModelTensor[]): string[] {
  const totals = [
    plural(model.files.length, 'file'),
    plural(tensors.length, 'tensor'),
    plural(valueCount(tensors), 'value'),
  ];
  const metadata = [...model.metadata].map(([key, value]) => [key, preview(value)]);
  const rows = tensors.map((tensor) => [
    tensor.name,
    typeName(tensor),
    formatShape(tensor.shape),
    tensor.size === undefined ? '' : formatBytes(tensor.size),
    tensor.problem?.message ?? '',
  ]);
  return [
    `${model.format}: ${totals.join(', ')}`,
    ...section('ll', ['Key', 'Value'], metadata),
    ...section('lllrl', ['Tensor', 'Type', 'Shape', 'Size'], rows),
    ...section('lrrr', ['Type', 'Tensors', 'Values', 'Size'], sizeByType(tensors)),
  ];
}

/** Lists the metadata and tensors, from the headers alone. */
export const inspect: Command = {
  operands: [0, 0],
  async run({ model }) {
    const { format, files } = model;
    const tensors = [...model.tensors.values()];
    return {
      json: () => ({ format, files, metadata: Object.fromEntries(model.metadata), tensors }),
      lines: () => describe(model, tensors),
    };
  },
};
