// The C++ side of a load, and the plans that it answers with.
import type { CompanionRole, WeightLayout } from '../location.js';
import type { TensorPlan, WeightInfo } from '../results.js';
import { type Answer, check, type ErrorRecord, type Handle, toRequest, wasm } from '../wasm.js';

/** Jobs are numbered in the order they are added. Slot 0 is the output array, and slot `i + 1` is input `i`. */
export interface Load extends Handle {
  configure(config: string): boolean;
  useDevice(device: GPUDevice, input: GPUBuffer | undefined, target: GPUBuffer | undefined): void;
  useSink(sink: Handle): void;
  /** Plans one tensor, and answers with a `JobPlan`. */
  add(request: string): Answer;
  /** Runs a step. Each input's slot holds only the bytes that the step needs. */
  run(job: number, step: number): boolean;
  /** Runs every step of one of job 0's outputs. Each input's slot holds all of it. */
  fill(output: number): boolean;
  clear(): void;
  /** Submits the dispatches that steps have gathered. */
  submit(): void;
  /** Hands over an output; undefined where that is one of the caller's buffers. The rest die with the load. */
  takeBuffer(job: number, output: number): GPUBuffer | undefined;
  /** A mappable word: one more than the number of a job whose values overflowed f16, or 0. */
  readOverflow(): GPUBuffer;
  failWithOverflow(job: number): undefined;
  /** Answers `[block, index in block, byte offset]`. */
  locate(job: number, element: number): Answer;
}

declare module '../wasm.js' {
  interface Bindings {
    Load: new () => Load;
  }
}

/** One thing delivered for a tensor: itself, another materialization of it, or a companion. */
export interface FormPlan {
  dtype: string;
  layout: WeightLayout;
  shape: number[];
  byteLength: number;
  /** Each is one output; outputs are numbered across a job's forms. */
  parts: [rowStart: number, rowCount: number, byteLength: number][];
  companion?: CompanionRole;
  metadata?: WeightInfo['metadata'];
  /** Set when a buffer would pass the device's limit. */
  tooLarge?: ErrorRecord;
  /** The name of the typed array, for the CPU. */
  array: string;
  /** Whether that array's bytes are all of the input's, unchanged. */
  asStored?: boolean;
}

/** Input 0 is the tensor's own bytes, and the rest are its companions', in the request's order. */
export type Need = [input: number, offset: number, size: number];

export interface JobPlan extends Pick<TensorPlan, 'route' | 'reason'> {
  forms: [FormPlan, ...FormPlan[]];
  steps: [output: number, ...needs: Need[]][];
  warning?: string;
  /** How many values, from `firstElement`, the parity check compares. */
  paritySamples?: number;
  firstElement?: number;
}

/** The caller must delete it. */
export function createLoad(config: object): Load {
  const request = toRequest(config);
  const load = new (wasm().Load)();
  if (load.configure(request)) return load;
  load.delete();
  check(false);
}
