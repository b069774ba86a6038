// Plain WebGPU plumbing, shared with the Llama example.

export async function requestDevice() {
  const adapter = await navigator.gpu?.requestAdapter();
  if (!adapter) throw new Error('This browser offers no WebGPU adapter.');
  const { maxBufferSize, maxStorageBufferBindingSize } = adapter.limits;
  return adapter.requestDevice({ requiredLimits: { maxBufferSize, maxStorageBufferBindingSize } });
}

export function createVector(device, length) {
  const { STORAGE, COPY_SRC, COPY_DST } = GPUBufferUsage;
  return device.createBuffer({ size: 4 * length, usage: STORAGE | COPY_SRC | COPY_DST });
}

export async function download(device, buffer) {
  const copy = device.createBuffer({
    size: buffer.size,
    usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST,
  });
  const encoder = device.createCommandEncoder();
  encoder.copyBufferToBuffer(buffer, 0, copy, 0, buffer.size);
  device.queue.submit([encoder.finish()]);
  await copy.mapAsync(GPUMapMode.READ);
  const floats = new Float32Array(copy.getMappedRange().slice());
  copy.destroy();
  return floats;
}

/** By device, then by code. Weights of one type and shape have the same code, so they share a pipeline. */
const pipelines = new WeakMap();

function pipelineFor(device, code) {
  if (!pipelines.has(device)) pipelines.set(device, new Map());
  const byCode = pipelines.get(device);
  if (!byCode.has(code)) {
    const compute = { module: device.createShaderModule({ code }) };
    byCode.set(code, device.createComputePipelineAsync({ layout: 'auto', compute }));
  }
  return byCode.get(code);
}

/** A dispatch of a kernel whose first bindings are `buffers`, and whose others are its `entries`. */
export async function prepare(device, { code, entries = [], workgroups }, buffers) {
  const pipeline = await pipelineFor(device, code);
  const bindGroup = device.createBindGroup({
    layout: pipeline.getBindGroupLayout(0),
    entries: [...buffers.map((buffer, binding) => ({ binding, resource: { buffer } })), ...entries],
  });
  return { pipeline, bindGroup, workgroups };
}

export function submit(device, dispatches) {
  const encoder = device.createCommandEncoder();
  const pass = encoder.beginComputePass();
  for (const { pipeline, bindGroup, workgroups } of dispatches) {
    pass.setPipeline(pipeline);
    pass.setBindGroup(0, bindGroup);
    pass.dispatchWorkgroups(...workgroups);
  }
  pass.end();
  device.queue.submit([encoder.finish()]);
}

/** The largest difference, as a fraction of the largest expected magnitude. */
export function relativeError(actual, expected) {
  const largest = (magnitude) => expected.reduce((most, _, i) => Math.max(most, Math.abs(magnitude(i))), 0);
  const difference = largest((i) => actual[i] - expected[i]);
  return difference === 0 ? 0 : difference / largest((i) => expected[i]);
}
