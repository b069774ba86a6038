// Builds the public description of a tensor on the GPU.
import type { FormPlan } from '../load/bindings.js';
import type { GPULoadResult, SplitWeightBuffer, WeightBuffer } from '../results.js';

export type AnyWeight = WeightBuffer | SplitWeightBuffer;

/** `nextBuffer` gives the buffer of each output in turn. */
export function describeWeight(
  forms: FormPlan[],
  label: string,
  split: boolean | undefined,
  nextBuffer: () => GPUBuffer,
): AnyWeight {
  const [main, ...others] = forms.map(({ dtype, layout, shape, byteLength, parts: planned, companion }) => {
    const parts = planned.map(([rowStart, rowCount]) => ({ buffer: nextBuffer(), rowStart, rowCount }));
    const buffer = parts[0]?.buffer;
    const content = split ? { parts } : { buffer };
    const materializations = { [dtype]: { ...content, layout } };
    const weight = {
      ...content,
      dtype,
      shape: Object.freeze(shape),
      layout,
      label,
      byteLength,
      materializations,
    };
    return { companion, weight, wholeBuffer: parts[1] ? undefined : buffer };
  }) as [Described, ...Described[]];

  const metadata = { ...forms[0]?.metadata };
  const companions: Record<string, unknown> = {};
  for (const { companion, weight, wholeBuffer } of others) {
    if (companion) companions[companion] = weight;
    else Object.assign(main.weight.materializations, weight.materializations);
    if (companion === 'scales' && wholeBuffer) metadata.scaleBuffer = wholeBuffer;
  }
  if (forms[0]?.metadata) Object.assign(main.weight, { metadata, companions });
  return main.weight;
}

interface Described {
  companion: FormPlan['companion'];
  weight: AnyWeight;
  wholeBuffer: GPUBuffer | undefined;
}

export function destroyBuffers({ allocatedBuffers }: GPULoadResult<unknown>): void {
  for (const buffer of allocatedBuffers) buffer.destroy();
}
