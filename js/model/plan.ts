// What a load will need, before any data moves.
import type { ModelHandle } from '../../wasm/prebuilt/tensorferry.js';
import { TensorFerryError } from '../errors.js';
import { USAGE } from '../gpu/config.js';
import { placeOnGpu } from '../gpu/targets.js';
import { addInHand, withTensors } from '../load/in-hand.js';
import { PlannedLoad } from '../load/planned.js';
import { gpuSettings, outputOf } from '../load/settings.js';
import type { GPUConfig, PlanConfig } from '../options.js';
import type { LoadPlan, TensorPlan } from '../results.js';
import { wasm } from '../wasm.js';
import { checkWholeModelConfig, chooseWeights, type Member } from './choose.js';
import { addWeight, type TensorReader } from './reader.js';

type Unloadable = LoadPlan['unloadable'][number];

function summarize(load: PlannedLoad, config: PlanConfig, unloadable: Unloadable[]): LoadPlan {
  const refused = new Set<number>();
  const callers = placeOnGpu(load, config as GPUConfig, undefined, (weight, { code, message }) => {
    if (!refused.has(weight)) unloadable.push({ name: load.nameOf(weight), code, message });
    refused.add(weight);
  });
  const padded = (bytes: number) => wasm().paddedSize(bytes);
  const { buffer: bufferOf, bufferSizes } = load.places;
  const tensors: TensorPlan[] = [];
  const ours = new Set<number>();
  let [fetchBytes, largest] = [0, 0];
  load.tensors.forEach(({ name }, weight) => {
    const { forms, reason, decodesOnGpu, decodesOnCpu, ...plan } = load.planOf(weight);
    for (const { byteLength } of forms) largest = Math.max(largest, byteLength);
    if (refused.has(weight)) return;
    const first = load.firstOutput(weight);
    let gpuBytes = 0;
    for (const { outputs } of forms) {
      for (const { index, byteLength } of outputs) {
        const buffer = bufferOf[first + index] as number;
        if (buffer < callers.length) continue;
        gpuBytes += padded(byteLength);
        ours.add(buffer);
      }
    }
    // No shader can write to a target without STORAGE usage.
    const bindable = (callers[bufferOf[first] as number]?.usage ?? USAGE.STORAGE) & USAGE.STORAGE;
    const route =
      decodesOnGpu && bindable ? 'decode-on-gpu' : decodesOnGpu || decodesOnCpu ? 'decode-on-cpu' : 'upload';
    fetchBytes += plan.fetchBytes;
    tensors.push({ name, route, reason, dtype: forms[0].name, gpuBytes });
  });
  let gpuBytes = 0;
  for (const buffer of ours) gpuBytes += bufferSizes[buffer] as number;
  const limit = load.tensors.length ? padded(largest) : 0;
  const requiredLimits = { maxBufferSize: limit, maxStorageBufferBindingSize: limit };
  return { fetchBytes, gpuBytes, requiredLimits, tensors, unloadable };
}

/** `inHandle` gives a tensor the index that it has in `handle`. */
function planIn(
  handle: ModelHandle,
  inHandle: (member: Member) => Member,
  reader: TensorReader,
  config: PlanConfig,
): LoadPlan {
  const unloadable: Unloadable[] = [];
  const load = new PlannedLoad(handle, gpuSettings(config));
  try {
    for (const weight of chooseWeights(reader.catalog, config)) {
      const name = 'members' in weight ? weight.name : weight.tensor.name;
      // A malformed `output` is the caller's fault, and not the tensor's.
      for (const { output } of 'members' in weight ? weight.members : [weight]) outputOf(output, name);
      try {
        addWeight(
          load,
          'members' in weight
            ? { name, members: weight.members.map(inHandle) as [Member] }
            : inHandle(weight),
        );
      } catch (error) {
        if (!(error instanceof TensorFerryError)) throw error;
        unloadable.push({ name, code: error.code, message: error.message });
      }
    }
    return summarize(load, config, unloadable);
  } finally {
    load.delete();
  }
}

export function planLoad(reader: TensorReader, config: PlanConfig): LoadPlan {
  checkWholeModelConfig(config);
  if (!reader.closed.aborted) return planIn(reader.catalog.handle, (member) => member, reader, config);
  // Closing freed the tensors in C++, so each is described again from its location.
  return withTensors((tensors) => {
    const describe = ({ tensor, output }: Member): Member => {
      const companions = (tensor.storage?.companions ?? []).map(({ role, tensorId }) => [
        role,
        { location: reader.find(tensorId, true) },
      ]);
      const index = addInHand(tensors, { location: tensor }, tensor.name, Object.fromEntries(companions));
      return { tensor, index, output };
    };
    return planIn(tensors, describe, reader, config);
  });
}
