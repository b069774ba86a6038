import { type ErrorCode, TensorFerryError } from '../errors.js';
import { arrayStats } from '../inspect/accumulators.js';
import { CHUNK_VALUES, elementCount } from '../inspect/layout.js';
import { runStats } from '../inspect/stats.js';
import type { SliceStats } from '../inspect/types.js';
import type { ModelTensor } from '../location.js';
import { type Call, type Command, EXIT, FAULTS } from './command.js';
import { storedBytes } from './progress.js';
import { formatCount, plural } from './text.js';

type Fault = { name: string } & (
  | Pick<SliceStats, 'nanCount' | 'infCount'>
  | { code: ErrorCode; message: string }
);

function exitCodeOf(fault: Fault): number {
  if ('code' in fault) return FAULTS[fault.code] ?? EXIT.failed;
  return fault.nanCount ? EXIT.nan : EXIT.infinity;
}

const describe = (fault: Fault) =>
  'code' in fault
    ? `${fault.name}: ${fault.code}: ${fault.message}`
    : `${fault.name}: ${formatCount(fault.nanCount)} NaN, ${formatCount(fault.infCount)} infinite`;

/** Passes on every error that does not show a fault in the model. */
function asFault(error: unknown): TensorFerryError {
  if (error instanceof TensorFerryError && FAULTS[error.code]) return error;
  throw error;
}

/** Small neighbours share requests and are decoded whole; a larger tensor is scanned in pieces. */
const isSmall = (tensor: ModelTensor) => !tensor.problem && elementCount(tensor.shape) <= CHUNK_VALUES;

/** Runs of small tensors, and each other tensor alone, in file order. */
function groupsOf(tensors: readonly ModelTensor[]): ModelTensor[][] {
  const groups: ModelTensor[][] = [];
  for (const tensor of tensors) {
    const last = groups.at(-1);
    if (last?.[0] && isSmall(last[0]) && isSmall(tensor)) last.push(tensor);
    else groups.push([tensor]);
  }
  return groups;
}

async function findFaults({ model, signal, meter }: Call, tensors: readonly ModelTensor[]): Promise<Fault[]> {
  const faults: Fault[] = [];
  const checked = new Set<string>();
  const record = (name: string, { nanCount, infCount }: SliceStats) => {
    checked.add(name);
    if (nanCount || infCount) faults.push({ name, nanCount, infCount });
  };
  async function checkTogether(group: readonly ModelTensor[]) {
    const options = {
      filter: group.map(({ name }) => name),
      signal,
      onProgress: meter.step(storedBytes(group)),
    };
    for await (const { name, data } of model.streamToCPU(options)) record(name, arrayStats(data));
  }
  async function checkAlone({ name, shape, size = 0, problem }: ModelTensor) {
    const run = { first: 0, count: elementCount(shape) };
    const scan = () => runStats(model, name, run, { signal, onProgress: meter.step(size) });
    const error = problem ?? (await scan().then((stats) => record(name, stats), asFault));
    if (error) faults.push({ name, code: error.code, message: error.message });
  }

  meter.expect(storedBytes(tensors));
  for (const group of groupsOf(tensors)) {
    // After a fault, the rest of the group is read tensor by tensor, to find which ones it affects.
    if (group.every(isSmall)) await checkTogether(group).catch(asFault);
    for (const tensor of group) if (!checked.has(tensor.name)) await checkAlone(tensor);
  }
  return faults;
}

/** Decodes every tensor and reports those that cannot be read or are not finite. */
export const verify: Command = {
  operands: [0, 0],
  async run(call) {
    const tensors = [...call.model.tensors.values()];
    const faults = await findFaults(call, tensors);
    const all = plural(tensors.length, 'tensor');
    const verdict = faults.length
      ? `FAILED: ${formatCount(faults.length)} of ${all}.`
      : `OK: ${all}, all finite.`;
    return {
      exitCode: faults.reduce<number>((worst, fault) => Math.max(worst, exitCodeOf(fault)), EXIT.ok),
      json: () => ({ ok: faults.length === 0, tensorCount: tensors.length, faults }),
      lines: () => [...faults.map(describe), verdict],
    };
  },
};
