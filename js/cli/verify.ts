import { type ErrorCode, TensorFerryError } from '../errors.js';
import type { SkippedTensor, TensorScan } from '../inspect/model-types.js';
import { scanModel } from '../inspect/scan.js';
import type { ModelTensor } from '../location.js';
import { type Model, readerOf } from '../model/model.js';
import { type Call, type Command, EXIT, exitCodeOf, FAULTS, worstExitCode } from './command.js';
import { formatCount, plural } from './text.js';

type ValueFault = Pick<TensorScan, 'name' | 'nanCount' | 'infCount'>;
/** Its `name` is that of the file. */
type FileFault = { name: string; file: string; code: ErrorCode; message: string };
type Fault = ValueFault | SkippedTensor | FileFault;

function faultExitCode(fault: Fault): number {
  if ('code' in fault) return exitCodeOf(fault);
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

/** The files that fail their check, by index. A file whose hash the scan has checked is not read again. */
async function checkFiles(model: Model, signal: AbortSignal): Promise<Map<number, FileFault>> {
  const faults = new Map<number, FileFault>();
  for (const [index, file] of readerOf(model).files.entries()) {
    const name = model.files[index]?.name ?? '';
    const error = await file.checkHash?.(signal).then(() => undefined, asFault);
    if (error) faults.set(index, { name, file: name, code: error.code, message: error.message });
  }
  return faults;
}

/** The indices of the files that hold a tensor's bytes or those of its companions. */
function filesOf(model: Model, tensor: ModelTensor): number[] {
  const companions = tensor.storage?.companions?.map(({ tensorId }) => model.storedTensors.get(tensorId));
  return [tensor, ...(companions ?? [])]
    .flatMap<{ shardIndex: number }>((part) => part?.spans ?? part ?? [])
    .map(({ shardIndex }) => shardIndex);
}

async function findFaults({ models: [model], signal, onProgress }: Call): Promise<Fault[]> {
  const scanned = new Map<string, TensorScan>();
  const scan = (isSound: (tensor: ModelTensor) => boolean) =>
    scanModel(model, {
      filter: (tensor) => !scanned.has(tensor.name) && isSound(tensor),
      onTensor: (row) => scanned.set(row.name, row),
      signal,
      onProgress,
    });
  const first = await scan(() => true).catch(asFault);
  const damaged = await checkFiles(model, signal);
  // A damaged file ends the scan, which then goes on without it.
  if (first instanceof Error && !damaged.size) throw first;
  const { skipped } =
    first instanceof Error
      ? await scan((tensor) => !filesOf(model, tensor).some((file) => damaged.has(file)))
      : first;

  const unreadable = new Map(skipped.map((fault) => [fault.name, fault]));
  const tensorFaults = [...model.tensors.keys()].flatMap((name): Fault | [] => {
    const { nanCount = 0, infCount = 0 } = scanned.get(name) ?? {};
    return nanCount || infCount ? { name, nanCount, infCount } : (unreadable.get(name) ?? []);
  });
  return [...damaged.values(), ...tensorFaults];
}

function verdict(faults: Fault[], tensorCount: number, hashCount: number): string {
  const tensors = plural(tensorCount, 'tensor');
  const hashes = hashCount ? `; ${plural(hashCount, 'file')} with the right SHA-256` : '';
  if (!faults.length) return `OK: ${tensors}, all finite${hashes}.`;
  const files = faults.filter((fault) => 'file' in fault).length;
  const parts = [
    ...(files ? [plural(files, 'damaged file')] : []),
    ...(faults.length > files ? [`${formatCount(faults.length - files)} of ${tensors}`] : []),
  ];
  return `FAILED: ${parts.join(', and ')}.`;
}

/** Decodes every tensor and checks every hash. Reports what is damaged, cannot be read or is not finite. */
export const verify: Command = {
  models: 1,
  operands: [0, 0],
  async run(call) {
    const { tensors, files, unverifiable } = readerOf(call.models[0]).catalog;
    const hashCount = files.filter(({ sha256 }) => sha256).length;
    const faults = await findFaults(call);
    const exitCode = worstExitCode([...faults.map(faultExitCode), unverifiable ? EXIT.unsupported : EXIT.ok]);
    const last = verdict(faults, tensors.size, hashCount);
    return {
      exitCode,
      json: () => ({
        ok: exitCode === EXIT.ok,
        tensorCount: tensors.size,
        ...(hashCount && { hashCount }),
        ...(unverifiable && { unverifiable }),
        faults,
      }),
      lines: () => [
        ...faults.map(describe),
        ...(unverifiable ? [unverifiable] : []),
        unverifiable && !faults.length
          ? 'UNCHECKED: every value is finite, but no hash could be checked.'
          : last,
      ],
    };
  },
};
