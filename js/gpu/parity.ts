// The parity check of `loaderDebug`.
import { flag, isAbsent, malformed } from '../checks.js';
import { loadTensorToCPU } from '../cpu.js';
import type { NamedLocation, WeightPlan } from '../load/planned.js';
import { findDtype } from '../load/table.js';
import type { LoaderDebug } from '../options.js';
import { USAGE } from './config.js';
import type { DeviceWatch } from './watch.js';
import { type AnyWeight, firstPlace } from './weights.js';

/** Decodes some of a tensor's values on the CPU. */
export type ReferenceReader = (name: string, first: number, count: number) => Promise<Float32Array>;

const ATTENTION = /[qkv]_proj|attn_[qkv]/;

/** Compares the leading values of each decoded Q4_K attention weight with the CPU's. */
export class ParityCheck {
  readonly #waiting: { weight: AnyWeight; first: number; count: number }[] = [];

  private constructor(
    readonly samples: number,
    readonly reference: ReferenceReader,
  ) {}

  /** Undefined unless it is switched on. */
  static of(debug: LoaderDebug | null | undefined, reference: ReferenceReader): ParityCheck | undefined {
    const samples = debug?.q4kDequantParitySamples;
    if (!isAbsent(samples) && !Number.isFinite(samples))
      throw malformed('loaderDebug.q4kDequantParitySamples', 'a number');
    const enabled = flag(debug?.enabled, 'loaderDebug.enabled');
    if (!flag(debug?.runQ4KDequantParity, 'loaderDebug.runQ4KDequantParity') || !enabled) return undefined;
    return new ParityCheck(Math.min(Math.max(Math.floor(samples ?? 256), 1), 4096), reference);
  }

  note({ name, dtype }: NamedLocation, { firstRun, forms }: WeightPlan, weight: AnyWeight): void {
    const [first = 0, count = 0] = firstRun;
    const holdsFloats = weight.dtype === 'f32' || weight.dtype === 'f16';
    if (!count || !holdsFloats || findDtype(dtype)?.name !== 'Q4_K' || !ATTENTION.test(name)) return;
    const inFirstPart = (forms[0].outputs[0]?.byteLength ?? 0) / (weight.dtype === 'f16' ? 2 : 4);
    this.#waiting.push({ weight, first, count: Math.min(count, inFirstPart, this.samples) });
  }

  /** Tells of each weight noted since the last call. It never throws. */
  async report(watch: DeviceWatch, warn: (message: string) => void): Promise<void> {
    for (const { weight, first, count } of this.#waiting.splice(0)) {
      const outcome = await this.#largestDifference(watch, weight, first, count).then(
        (largest) => `: the largest GPU-versus-CPU difference in ${count} values is ${largest}.`,
        (error) => ` could not be checked: ${error}`,
      );
      warn(`Q4_K parity of ${JSON.stringify(weight.label)}${outcome}`);
    }
  }

  async #largestDifference(
    watch: DeviceWatch,
    weight: AnyWeight,
    first: number,
    count: number,
  ): Promise<number> {
    const { buffer, offset } = firstPlace(weight);
    if (!(buffer.usage & USAGE.COPY_SRC)) throw new Error('Its target has no COPY_SRC usage.');
    const valueBytes = weight.dtype === 'f16' ? 2 : 4;
    const size = Math.ceil((count * valueBytes) / 4) * 4;
    const expected = await this.reference(weight.label, first, count);
    const bytes = await watch.read(() => {
      const readable = watch.device.createBuffer({ size, usage: USAGE.MAP_READ | USAGE.COPY_DST });
      const encoder = watch.device.createCommandEncoder();
      encoder.copyBufferToBuffer(buffer, offset, readable, 0, size);
      watch.device.queue.submit([encoder.finish()]);
      return readable;
    });
    const actual = loadTensorToCPU(bytes, { dtype: weight.dtype, shape: [size / valueBytes] }, '', {
      output: 'f32',
    });
    return expected.reduce((most, value, i) => Math.max(most, Math.abs(value - (actual[i] as number))), 0);
  }
}
