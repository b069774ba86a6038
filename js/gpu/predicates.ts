// The questions on which routing rests, answered by the planner itself.
import { record } from '../checks.js';
import { addInHand, withTensors } from '../load/in-hand.js';
import { switchesOf } from '../load/settings.js';
import type { ModelTensor, TensorLocation, WeightLayout } from '../location.js';
import type { RoutingConfig } from '../options.js';
import { wasm } from '../wasm.js';

function ask(location: TensorLocation, config?: RoutingConfig | null) {
  const switches = switchesOf(record(config, 'config'));
  const { name, problem: _ignored, ...described } = (location ?? {}) as ModelTensor;
  return withTensors((tensors) => {
    addInHand(tensors, { location: described }, typeof name === 'string' ? name : '');
    tensors.assumeCompanions();
    return wasm().predicates(tensors, switches);
  });
}

/** Whether a matrix's `size` is too small for each row to have its own Q4_K blocks. */
export function isPackedQ4K(location: TensorLocation): boolean {
  return ask(location).isPackedQ4K;
}

/** Whether `useFusedQ4K` applies: it needs subgroups, and a matrix that is neither packed nor an embedding. */
export function shouldUseFusedQ4K(location: TensorLocation, config?: RoutingConfig | null): boolean {
  return ask(location, config).shouldUseFusedQ4K;
}

/** What `auto` decodes to: f16 for a matrix, on a device with f16, when `keepF32Weights` is false. */
export function getQ4KOutputDtype(location: TensorLocation, config?: RoutingConfig | null): 'f16' | 'f32' {
  return ask(location, config).narrowsToF16 ? 'f16' : 'f32';
}

/** The location's own layout, or else the one that `q4kLayout` gives a matrix. */
export function getWeightLayout(location: TensorLocation, config?: RoutingConfig | null): WeightLayout {
  return ask(location, config).hasColumnLayout ? 'column' : 'row';
}

/** Whether `auto` keeps this W4A16 matrix as stored. */
export function isW4A16FusedEligible(location: TensorLocation, config?: RoutingConfig | null): boolean {
  return ask(location, config).isW4A16FusedEligible;
}

/** Whether `auto` keeps this LiteRT INT4 matrix as stored. */
export function isLiteRTAffineInt4FusedEligible(
  location: TensorLocation,
  config?: RoutingConfig | null,
): boolean {
  return ask(location, config).isLiteRTFusedEligible;
}
