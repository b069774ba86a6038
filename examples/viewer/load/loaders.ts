// The two ways to load a whole model. This is all the code that a page needs for it.
import type { LoadPlan, Model } from 'tensorferry';
import type { Transfer } from '../ui/job.js';
import { formatBytes } from '../ui/numbers.js';

export type Form = 'raw' | 'f32' | 'f16';

export interface Loaded {
  readonly tensorCount: number;
  readonly seconds: number;
  /** Where the tensors are now. */
  readonly whereabouts: string;
  free(): void;
}

export type Loader = (model: Model, output: Form, plan: LoadPlan, transfer: Transfer) => Promise<Loaded>;

/** A tab that holds much more than this in arrays may be killed. */
const MOST_KEPT_ON_CPU = 2e9;

export async function findAdapter(): Promise<GPUAdapter | undefined> {
  return (await navigator.gpu?.requestAdapter({ powerPreference: 'high-performance' })) ?? undefined;
}

function loadable({ tensors, unloadable }: LoadPlan): string[] {
  const skipped = new Set(unloadable.map(({ name }) => name));
  return tensors.map(({ name }) => name).filter((name) => !skipped.has(name));
}

export const loadToGPU: Loader = async (model, output, plan, transfer) => {
  // An adapter gives only one device, so each load asks for its own.
  const adapter = await findAdapter();
  if (!adapter) throw new Error('The GPU is no longer available. Reload the page.');
  const capped = (limit: keyof LoadPlan['requiredLimits']) =>
    Math.min(plan.requiredLimits[limit], adapter.limits[limit]);
  const device = await adapter.requestDevice({
    requiredLimits: {
      maxBufferSize: capped('maxBufferSize'),
      maxStorageBufferBindingSize: capped('maxStorageBufferBindingSize'),
    },
  });
  try {
    const start = performance.now();
    // `split` delivers in parts any tensor that is above even the adapter's limits.
    const weights = await model.loadToGPU({
      device,
      output,
      split: true,
      filter: loadable(plan),
      ...transfer,
    });
    return {
      tensorCount: weights.tensors.size,
      seconds: (performance.now() - start) / 1000,
      whereabouts: `They hold ${formatBytes(plan.gpuBytes)} of GPU memory.`,
      free() {
        weights.destroy();
        device.destroy();
      },
    };
  } catch (error) {
    device.destroy();
    throw error;
  }
};

export const loadToCPU: Loader = async (model, output, plan, transfer) => {
  const keep = plan.gpuBytes <= MOST_KEPT_ON_CPU;
  const arrays = new Map<string, ArrayBufferView>();
  const start = performance.now();
  let tensorCount = 0;
  for await (const { name, data } of model.streamToCPU({ output, filter: loadable(plan), ...transfer })) {
    tensorCount++;
    if (keep) arrays.set(name, data);
  }
  return {
    tensorCount,
    seconds: (performance.now() - start) / 1000,
    whereabouts: keep
      ? `They hold ${formatBytes(plan.gpuBytes)} of memory.`
      : 'Each was let go as it arrived, since a tab cannot hold them all.',
    free: () => arrays.clear(),
  };
};
