// Small checkpoints for the tests of recognition: written from a table, or taken apart from a fixture.
import { fixtureFiles, listModel } from './catalog.mjs';
import { safetensorsFile } from './writers.mjs';

/** A safetensors file from `{ name: [dtype, shape, data] }`. Undefined entries are left out. */
export const checkpoint = (tensors, metadata) =>
  safetensorsFile({
    metadata,
    tensors: Object.entries(tensors).flatMap(([name, parts]) =>
      parts ? { name, dtype: parts[0], shape: parts[1], data: parts[2] } : [],
    ),
  });

/** The listed tensors of such a file, under those quantization settings. */
export async function tensorsOf(tensors, quantization_config, metadata) {
  const options = quantization_config && { config: { quantization_config } };
  return (await listModel(checkpoint(tensors, metadata), options)).tensors;
}

/** The one of them that is named `p.weight`. */
export const weightOf = async (...given) => (await tensorsOf(...given)).get('p.weight');

export const summary = ({ dtype, shape, storage }) => [dtype, shape, storage?.blockShape];

export const companions = ({ storage }) =>
  Object.fromEntries(storage.companions.map(({ role, tensorId }) => [role, tensorId]));

/** A safetensors fixture as the arguments of `checkpoint`, with its shards joined, and its config.json. */
export function takeApart(fixture) {
  const files = fixtureFiles(fixture);
  const parts = { tensors: {}, metadata: {}, config: JSON.parse(files['config.json'] ?? '{}') };
  for (const [name, bytes] of Object.entries(files)) {
    if (!name.endsWith('.safetensors')) continue;
    const start = 8 + bytes.readUInt32LE(0);
    const { __metadata__, ...header } = JSON.parse(bytes.subarray(8, start));
    Object.assign(parts.metadata, __metadata__);
    for (const [tensor, { dtype, shape, data_offsets: at }] of Object.entries(header))
      parts.tensors[tensor] = [dtype, shape, bytes.subarray(start + at[0], start + at[1])];
  }
  return parts;
}
