// The location of what a load delivered, by which it can be decoded again or read in a shader.
import type { TensorLocation } from '../location.js';
import type { Form, WeightPlan } from './planned.js';

/** Weights that share a plan share these too. */
const locations = new WeakMap<Form, TensorLocation>();

/** What tells how a tensor's codes are read, with only the companions that were delivered. */
function storedFields({ storage, sourceTransform, scheme }: TensorLocation, { forms }: WeightPlan) {
  const companions = storage?.companions?.filter(({ role }) => forms.some((form) => form.companion === role));
  return {
    ...(storage && { storage: { ...storage, ...(companions && { companions }) } }),
    ...(sourceTransform && { sourceTransform }),
    ...(scheme && { scheme }),
  };
}

function describe(form: Form, tensor: TensorLocation, plan: WeightPlan): TensorLocation {
  const { dtype, shape, byteLength, byColumns, bigEndian, asStored, companion, groupSize } = form;
  const plain = { dtype, shape, size: byteLength, ...(bigEndian && { bigEndian }) };
  if (companion) return plain;
  const originalShape = [...shape.slice(0, -2), ...shape.slice(-2).reverse()];
  return {
    ...plain,
    layout: byColumns ? 'column' : 'row',
    ...(byColumns && tensor.originalShape && { originalShape }),
    ...(asStored && storedFields(tensor, plan)),
    ...(groupSize && { storage: { blockShape: [groupSize] } }),
  };
}

/** `form` is one of the plan's, and `tensor` is what it was made from. */
export function deliveredLocation(form: Form, tensor: TensorLocation, plan: WeightPlan): TensorLocation {
  let location = locations.get(form);
  if (!location) {
    location = Object.freeze(describe(form, tensor, plan));
    locations.set(form, location);
  }
  return location;
}
