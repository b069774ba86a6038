// What every consumer does with the package. It reports digests, which the tests compare with the references.
import { listCache, openModel } from 'tensorferry';
import { sliceStats } from 'tensorferry/inspect';

async function digest(arrays) {
  const hash = await crypto.subtle.digest('SHA-256', await new Blob(arrays).arrayBuffer());
  return Array.from(new Uint8Array(hash), (byte) => byte.toString(16).padStart(2, '0')).join('');
}

// Integers stay as stored on the GPU, so they are left out.
const weightsOf = (model) => [...model.tensors.keys()].filter((name) => name.endsWith('.weight'));

export async function onCpu(source, options) {
  const model = await openModel(source, options);
  const arrays = [];
  for (const name of weightsOf(model)) arrays.push(await model.loadTensorToCPU(name, { output: 'f32' }));
  model.close();
  return digest(arrays);
}

async function readBack(device, { buffer, byteLength }) {
  const MAP_READ_AND_COPY_DST = 9;
  const staging = device.createBuffer({ size: byteLength, usage: MAP_READ_AND_COPY_DST });
  const encoder = device.createCommandEncoder();
  encoder.copyBufferToBuffer(buffer, 0, staging, 0, byteLength);
  device.queue.submit([encoder.finish()]);
  await staging.mapAsync(1);
  return staging.getMappedRange().slice(0);
}

export async function onGpu(source, gpu) {
  const device = await (await gpu.requestAdapter()).requestDevice();
  const model = await openModel(source);
  const { tensors } = await model.loadToGPU({ device, output: 'f32', decodeOn: 'gpu' });
  const arrays = await Promise.all(weightsOf(model).map((name) => readBack(device, tensors.get(name))));
  model.close();
  device.destroy();
  return digest(arrays);
}

export async function inspected(source) {
  const model = await openModel(source);
  const { min, max } = await sliceStats(model, 'token_embd.weight');
  model.close();
  return { min, max };
}

/** Uses the parts that load on demand: the cache and the hashing. */
async function cached(url, sha256) {
  const values = await onCpu(url, { cache: true, sha256 });
  return { values, complete: (await listCache()).map((entry) => entry.complete) };
}

/** Runs the checks that the query string names. */
export async function check(search) {
  const query = new URLSearchParams(search);
  const url = query.get('model');
  const checks = {
    cpu: () => onCpu(url),
    gpu: () => onGpu(url, navigator.gpu),
    inspect: () => inspected(url),
    hub: () => onCpu('hf://org/repo', { hubUrl: query.get('hub') }),
    cache: () => cached(url, query.get('sha256')),
  };
  const results = {};
  for (const name of query.get('checks').split(',')) results[name] = await checks[name]();
  return results;
}
