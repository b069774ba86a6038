// Builds the public description of a weight on the GPU.

import { deliveredLocation } from '../load/delivered.js';
import type { Form, NamedLocation, WeightPlan } from '../load/planned.js';
import type { SplitWeightBuffer, WeightBuffer, Whole } from '../results.js';

export type AnyWeight = WeightBuffer | SplitWeightBuffer;

/** `placeOf` gives the place of each of the weight's outputs. */
export function describeWeight(
  plan: WeightPlan,
  tensor: NamedLocation,
  split: boolean,
  placeOf: (output: number) => Whole,
): AnyWeight {
  const describe = (form: Form): AnyWeight => {
    const { name: dtype, shape, byteLength, outputs } = form;
    const location = deliveredLocation(form, tensor, plan);
    const layout = form.byColumns ? 'column' : 'row';
    const label = tensor.name;
    if (split) {
      const parts = outputs.map(({ index, ...rows }) => ({ ...placeOf(index), ...rows }));
      return {
        parts,
        dtype,
        shape,
        layout,
        label,
        byteLength,
        location,
        materializations: { [dtype]: { parts, layout } },
      };
    }
    const { buffer, offset } = placeOf(outputs[0]?.index ?? 0);
    const materializations: Record<string, WeightBuffer['materializations'][string]> = {};
    materializations[dtype] = { buffer, offset, layout };
    return { buffer, offset, dtype, shape, layout, label, byteLength, location, materializations };
  };

  const [{ asStored, scaleDtype, groupsPerRow }] = plan.forms;
  const weight = describe(plan.forms[0]);
  if (plan.forms.length === 1 && !(asStored && tensor.sourceTransform)) return weight;

  const storageEncoding = tensor.sourceTransform?.storageEncoding?.toLowerCase();
  const metadata: NonNullable<AnyWeight['metadata']> = {
    ...(storageEncoding && { storageEncoding }),
    ...(scaleDtype && { scaleDtype, groupsPerRow }),
  };
  const companions: Record<string, AnyWeight> = {};
  for (const form of plan.forms.slice(1)) {
    const other = describe(form);
    if (form.companion) companions[form.companion] = other;
    else Object.assign(weight.materializations, other.materializations);
    if (form.companion === 'scales' && form.outputs.length === 1)
      metadata.scaleBuffer = firstPlace(other).buffer;
  }
  return Object.keys(companions).length || asStored
    ? Object.assign(weight, { metadata, companions })
    : weight;
}

export function firstPlace(weight: AnyWeight): Whole {
  return 'parts' in weight ? (weight.parts[0] as Whole) : weight;
}
