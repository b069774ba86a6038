// The plain, frozen objects by which callers see a model's tensors.
import type { CatalogSummary, ModelReader } from '../../wasm/prebuilt/tensorferry.js';
import { TensorFerryError } from '../errors.js';
import type { ModelTensor } from '../location.js';
import { parse, wasm } from '../wasm.js';
import { deepFreeze, FrozenMap, put } from './frozen.js';
import type { Pause } from './pause.js';

export interface CatalogTensors {
  /** The logical tensors, in file order. */
  tensors: ReadonlyMap<string, ModelTensor>;
  /** The tensors as stored, which is where companions are found. */
  storedTensors: ReadonlyMap<string, ModelTensor>;
  /** Every tensor, by the index that C++ knows it by: the stored ones, then the weights made of several. */
  records: readonly ModelTensor[];
  storedCount: number;
  /** The index of each of `tensors`. */
  listed: Uint32Array;
  indexOf(tensor: ModelTensor): number;
}

/** How many tensors are made between looks at the clock. */
const TENSORS_AT_ONCE = 1024;

const utf8 = new TextDecoder('utf-8', { ignoreBOM: true });

function readRecords(reader: ModelReader, first: number, count: number): ModelTensor[] {
  const columns = wasm().catalogTensors(reader, first, count);
  const described = deepFreeze(parse<ModelTensor[]>(columns.described));
  const { numbers } = columns;
  return utf8
    .decode(columns.names)
    .split('\0', count)
    .map((name, i) => {
      const like = described[numbers[2 * i] as number] as Required<ModelTensor>;
      const offset = numbers[2 * i + 1] as number;
      if (offset < 0) return like;
      const { dtype, shape, size, role, shardIndex } = like;
      return Object.freeze({ name, dtype, shape, size, role, shardIndex, offset });
    });
}

function add(map: FrozenMap<ModelTensor>, tensor: ModelTensor): void {
  const { size } = map;
  put(map, tensor.name, tensor);
  // Names that differ only in invalid UTF-8 are the same once they are text.
  if (map.size > size) return;
  const message = 'Two tensors have the same name. The file is damaged: download or export it again.';
  throw new TensorFerryError('MALFORMED', message, { tensor: tensor.name });
}

async function inSlices(
  total: number,
  pause: Pause,
  work: (first: number, count: number) => void,
): Promise<void> {
  for (let first = 0; first < total; first += TENSORS_AT_ONCE) {
    await pause();
    work(first, Math.min(TENSORS_AT_ONCE, total - first));
  }
}

/** @internal */
export async function readTensors(
  reader: ModelReader,
  { tensorCount, storedCount, listed }: CatalogSummary,
  pause: Pause,
): Promise<CatalogTensors> {
  const records: ModelTensor[] = [];
  const storedTensors = new FrozenMap<ModelTensor>();
  await inSlices(tensorCount, pause, (first, count) => {
    for (const tensor of readRecords(reader, first, count)) {
      if (records.push(tensor) <= storedCount) add(storedTensors, tensor);
    }
  });
  const allAsStored = tensorCount === storedCount && listed.length === storedCount;
  const tensors = allAsStored ? storedTensors : new FrozenMap<ModelTensor>();
  await inSlices(allAsStored ? 0 : listed.length, pause, (first, count) => {
    for (const index of listed.subarray(first, first + count)) add(tensors, records[index] as ModelTensor);
  });
  return { tensors, storedTensors, records, storedCount, listed, indexOf: indexFinder(records) };
}

/** Its table grows only as far as it is asked: a load of a whole model has `listed` instead. */
function indexFinder(records: readonly ModelTensor[]): (tensor: ModelTensor) => number {
  const indexes = new Map<ModelTensor, number>();
  return (tensor) => {
    for (let next = indexes.size; !indexes.has(tensor) && next < records.length; next++)
      indexes.set(records[next] as ModelTensor, next);
    return indexes.get(tensor) ?? -1;
  };
}
