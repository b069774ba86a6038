// What is asked for of one tensor, and where its bytes are.
import { invalidArgument, TensorFerryError } from '../errors.js';
import type { TensorLocation } from '../location.js';
import type { Companions } from '../options.js';
import { toBytes } from '../source/body.js';
import { parse, toRequest, withSlots } from '../wasm.js';
import type { JobPlan, Load } from './bindings.js';

export type CompanionFields = Record<string, { location: TensorLocation; byteLength?: number }>;

export interface TensorRequest {
  /** What C++ reads: see Job::plan. */
  readonly fields: {
    readonly name: string;
    readonly location: TensorLocation;
    readonly companions?: CompanionFields;
    [field: string]: unknown;
  };
  /** Where the tensor's own bytes are, and then each companion's. */
  readonly inputs: readonly Pick<TensorLocation, 'shardIndex' | 'offset' | 'spans'>[];
  /** Those bytes, when the caller holds them. */
  readonly inHand?: Uint8Array[];
}

export const NO_BYTES: Uint8Array = new Uint8Array();

export function bytesOf(data: unknown, what: string, tensor?: string): Uint8Array {
  const bytes = toBytes(data);
  if (bytes) return bytes;
  throw invalidArgument(`${what} must be bytes: a typed array, DataView or ArrayBuffer.`, { tensor });
}

/** A request for bytes that the caller holds. `own` is undefined when those are in a GPU buffer. */
export function requestInHand(
  own: Uint8Array | undefined,
  location: TensorLocation,
  name: string | undefined,
  given: Companions | undefined,
): TensorRequest & { inHand: Uint8Array[] } {
  if (typeof (name ?? '') !== 'string')
    throw invalidArgument('`name` must be a string. The options come after it.');
  const inHand = [own ?? NO_BYTES];
  const companions: CompanionFields = {};
  for (const [role, companion] of given ? Object.entries(given) : []) {
    if (!companion) continue;
    const bytes = bytesOf(companion.bytes, "A companion's `bytes`", name);
    companions[role] = { location: companion.location, byteLength: bytes.length };
    inHand.push(bytes);
  }
  return {
    fields: {
      name: name ?? '',
      location,
      byteLength: own?.length,
      ...(given && { companions, inHand: true }),
    },
    inputs: inHand.map((_, shardIndex) => ({ shardIndex, offset: 0 })),
    inHand,
  };
}

/** Adds the request to the load as its next job. */
export function planJob(load: Load, { fields, inHand = [] }: TensorRequest): JobPlan {
  const problem = fields.location?.problem;
  if (problem) throw new TensorFerryError(problem.code, problem.message, { tensor: fields.name });
  return withSlots([NO_BYTES, ...inHand], () => parse(load.add(toRequest(fields))));
}

/** The bytes that a job reads. Neighbouring steps may share some, which count once. */
export function bytesToFetch({ steps }: JobPlan): number {
  const readTo: number[] = [];
  let total = 0;
  for (const [, ...needs] of steps) {
    for (const [input, offset, size] of needs) {
      const from = Math.max(offset, readTo[input] ?? 0);
      readTo[input] = Math.max(from, offset + size);
      total += Math.max(offset + size - from, 0);
    }
  }
  return total;
}
