// Plain WebGPU plumbing, shared with the feed-forward example.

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

export function upload(device, floats) {
  const buffer = createVector(device, floats.length);
  device.queue.writeBuffer(buffer, 0, floats);
  return buffer;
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

/** Compiles and runs a shader whose bindings are `buffers`. An engine would keep the pipeline. */
export async function dispatch(device, code, buffers, workgroups) {
  const compute = { module: device.createShaderModule({ code }) };
  const pipeline = await device.createComputePipelineAsync({ layout: 'auto', compute });
  const entries = buffers.map((buffer, binding) => ({ binding, resource: { buffer } }));
  const encoder = device.createCommandEncoder();
  const pass = encoder.beginComputePass();
  pass.setPipeline(pipeline);
  pass.setBindGroup(0, device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries }));
  pass.dispatchWorkgroups(...workgroups);
  pass.end();
  device.queue.submit([encoder.finish()]);
}

/** The largest difference, as a fraction of the largest expected magnitude. */
export function relativeError(actual, expected) {
  const largest = (magnitude) => expected.reduce((most, _, i) => Math.max(most, Math.abs(magnitude(i))), 0);
  const difference = largest((i) => actual[i] - expected[i]);
  return difference === 0 ? 0 : difference / largest((i) => expected[i]);
}
