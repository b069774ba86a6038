// The questions on which routing rests, answered by the planner itself.
import type { TensorLocation, WeightLayout } from '../location.js';
import type { RoutingConfig } from '../options.js';
import { parse, toRequest, wasm } from '../wasm.js';
import { routingFields } from './config.js';

declare module '../wasm.js' {
  interface Bindings {
    predicates(request: string): Answer;
  }
}

interface Answers {
  isPackedQ4K: boolean;
  shouldUseFusedQ4K: boolean;
  q4kOutputDtype: 'f16' | 'f32';
  weightLayout: WeightLayout;
  isW4A16FusedEligible: boolean;
  isLiteRTFusedEligible: boolean;
}

function ask(location: TensorLocation, config?: RoutingConfig | null): Answers {
  return parse(wasm().predicates(toRequest({ location, config: routingFields(config) })));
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
  return ask(location, config).q4kOutputDtype;
}

/** The location's own layout, or else the one that `q4kLayout` gives a matrix. */
export function getWeightLayout(location: TensorLocation, config?: RoutingConfig | null): WeightLayout {
  return ask(location, config).weightLayout;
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
