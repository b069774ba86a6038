// Tensors that the caller describes with a location, rather than names in a model.
import type { TensorsInHand } from '../../wasm/prebuilt/tensorferry.js';
import { bytesOf, flag, isAbsent, malformed, record } from '../checks.js';
import { invalidArgument, TensorFerryError } from '../errors.js';
import type { TensorLocation } from '../location.js';
import type { Companions, Output } from '../options.js';
import { check, toRequest, wasm } from '../wasm.js';

/** A location, and the bytes that it describes where those are in an array. */
export interface Held {
  readonly location: TensorLocation;
  readonly bytes?: Uint8Array | undefined;
}

/** JSON would turn NaN and the infinities into null, which counts as absent. As text they are refused. */
const keepNonFinite = (_key: string, value: unknown) =>
  typeof value === 'number' && !Number.isFinite(value) ? `${value}` : value;

function locationText(location: TensorLocation, tensor: string): string {
  const { problem, layout, bigEndian } = location ?? {};
  if (problem) throw new TensorFerryError(problem.code, problem.message, { tensor });
  if (!isAbsent(layout) && layout !== 'row' && layout !== 'column')
    throw malformed('layout', "'row' or 'column'", tensor);
  flag(bigEndian, 'bigEndian');
  return toRequest(location ?? {}, keepNonFinite);
}

/** Adds a weight and its companions to `tensors`, and returns the weight's index. */
export function addInHand(
  tensors: TensorsInHand,
  { location, bytes }: Held,
  name: string,
  companions: Readonly<Record<string, Held | undefined>> = {},
): number {
  const index = tensors.add(locationText(location, name), name, bytes?.length ?? -1);
  check(index >= 0);
  for (const [role, held] of Object.entries(companions)) {
    if (held) check(tensors.addCompanion(role, locationText(held.location, name), held.bytes?.length ?? -1));
  }
  return index;
}

/** Lends `use` an empty list of tensors in C++. */
export function withTensors<T>(use: (tensors: TensorsInHand) => T): T {
  const tensors = new (wasm().TensorsInHand)();
  try {
    return use(tensors);
  } finally {
    tensors.delete();
  }
}

/** One tensor's stored bytes and those of its companions, checked for their form. */
export class InHand {
  readonly name: string;
  readonly #companions: Record<string, Held> = {};
  /** Its own bytes, and then each companion's. */
  readonly inputs: Uint8Array[];

  /** `bytes` is undefined when they are in a GPU buffer. */
  constructor(
    readonly bytes: Uint8Array | undefined,
    readonly location: TensorLocation,
    name: string | undefined,
    companions: Companions | undefined,
  ) {
    this.name = name ?? '';
    if (typeof this.name !== 'string')
      throw invalidArgument('`name` must be a string. The options come after it.');
    this.inputs = [bytes ?? new Uint8Array()];
    for (const [role, given] of Object.entries(record(companions, 'companions'))) {
      if (isAbsent(given)) continue;
      const held = { location: given.location, bytes: bytesOf(given.bytes, "A companion's `bytes`", name) };
      Object.defineProperty(this.#companions, role, { value: held, enumerable: true });
      this.inputs.push(held.bytes);
    }
  }

  /** Makes it tensor 0 of an empty list. Codes that are wanted raw may come without any of their companions. */
  addTo(tensors: TensorsInHand, output: Output | undefined): void {
    addInHand(tensors, this, this.name, this.#companions);
    if (output !== 'raw' || this.inputs.length > 1) check(tensors.requireCompanions());
  }
}
