// What a load will need, before any data moves.
import { TensorFerryError } from '../errors.js';
import { routingFields } from '../gpu/config.js';
import { createLoad } from '../load/bindings.js';
import { bytesToFetch, planJob } from '../load/request.js';
import type { PlanConfig } from '../options.js';
import type { LoadPlan, TensorPlan } from '../results.js';
import { toError } from '../wasm.js';
import type { TensorReader } from './reader.js';

const padded = (bytes: number) => Math.max(Math.ceil(bytes / 4) * 4, 4);

export function planLoad(reader: TensorReader, config: PlanConfig): LoadPlan {
  const tensors: TensorPlan[] = [];
  const unloadable: LoadPlan['unloadable'][number][] = [];
  let fetchBytes = 0;
  let largest = 0;
  const load = createLoad(routingFields(config));
  try {
    for (const request of reader.requests(config)) {
      const { name } = request.fields;
      request.fields.listSteps = true;
      try {
        const plan = planJob(load, request);
        let gpuBytes = 0;
        for (const { byteLength } of plan.forms) largest = Math.max(largest, padded(byteLength));
        for (const { parts, tooLarge } of plan.forms) {
          if (tooLarge) throw toError(tooLarge);
          for (const [, , bytes] of parts) gpuBytes += padded(bytes);
        }
        fetchBytes += bytesToFetch(plan);
        tensors.push({ name, route: plan.route, reason: plan.reason, dtype: plan.forms[0].dtype, gpuBytes });
      } catch (error) {
        if (!(error instanceof TensorFerryError)) throw error;
        unloadable.push({ name, code: error.code, message: error.message });
      }
      load.clear();
    }
  } finally {
    load.delete();
  }
  const gpuBytes = tensors.reduce((sum, tensor) => sum + tensor.gpuBytes, 0);
  const requiredLimits = { maxBufferSize: largest, maxStorageBufferBindingSize: largest };
  return { fetchBytes, gpuBytes, requiredLimits, tensors, unloadable };
}
