// Builds the public description of a weight on the GPU.
import type { Form, NamedLocation, WeightPlan } from '../load/planned.js';
import type { TensorLocation } from '../location.js';
import type { SplitWeightBuffer, WeightBuffer, Whole } from '../results.js';

export type AnyWeight = WeightBuffer | SplitWeightBuffer;

/** Weights that share a plan share these too. */
const locations = new WeakMap<Form, TensorLocation>();

/** What tells how a tensor's codes are read, for as many of them as were delivered. */
function storedFields({ storage, sourceTransform, scheme }: TensorLocation, { forms }: WeightPlan) {
  const companions = storage?.companions?.filter(({ role }) => forms.some((form) => form.companion === role));
  return {
    ...(storage && { storage: { ...storage, ...(companions && { companions }) } }),
    ...(sourceTransform && { sourceTransform }),
    ...(scheme && { scheme }),
  };
}

function locationOf(form: Form, tensor: TensorLocation, plan: WeightPlan): TensorLocation {
  const { dtype, shape, byteLength, byColumns, asStored, companion } = form;
  const turned = tensor.originalShape && !companion && [...shape.slice(0, -2), ...shape.slice(-2).reverse()];
  const location = Object.freeze({
    dtype,
    shape,
    size: byteLength,
    layout: byColumns ? ('column' as const) : ('row' as const),
    ...(byColumns && turned && { originalShape: turned }),
    ...(asStored && !companion && storedFields(tensor, plan)),
  });
  locations.set(form, location);
  return location;
}

/** `placeOf` gives the place of each of the weight's outputs. */
export function describeWeight(
  plan: WeightPlan,
  tensor: NamedLocation,
  split: boolean,
  placeOf: (output: number) => Whole,
): AnyWeight {
  const describe = (form: Form): AnyWeight => {
    const { name: dtype, shape, byteLength, outputs } = form;
    const location = locations.get(form) ?? locationOf(form, tensor, plan);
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
