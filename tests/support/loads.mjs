// Loads a model through the public API and reports the outcome as plain data. It runs in Node and in a page.
import { openModel, TensorFerryError } from 'tensorferry';

let sharedDevice;
/** The GPU buffers that have been created and not destroyed. */
export const liveBuffers = new Set();

async function countingDevice() {
  const device = await (await navigator.gpu.requestAdapter()).requestDevice();
  const create = device.createBuffer.bind(device);
  device.createBuffer = (descriptor) => {
    const buffer = create(descriptor);
    const destroy = buffer.destroy.bind(buffer);
    buffer.destroy = () => liveBuffers.delete(buffer) && destroy();
    liveBuffers.add(buffer);
    return buffer;
  };
  return device;
}

async function digest(bytes) {
  const hash = new Uint8Array(await crypto.subtle.digest('SHA-256', bytes));
  return Array.from(hash, (byte) => byte.toString(16).padStart(2, '0')).join('');
}

async function digestOfBuffer(device, { buffer, byteLength }) {
  const usage = GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST;
  const copy = device.createBuffer({ size: buffer.size, usage });
  const encoder = device.createCommandEncoder();
  encoder.copyBufferToBuffer(buffer, 0, copy, 0, buffer.size);
  device.queue.submit([encoder.finish()]);
  await copy.mapAsync(GPUMapMode.READ);
  return digest(new Uint8Array(copy.getMappedRange(), 0, byteLength)).finally(() => copy.destroy());
}

const destinations = {
  async cpu(model, config, digests) {
    for await (const { name, data } of model.streamToCPU(config)) digests[name] = await digest(data);
  },
  async gpu(model, config, digests) {
    sharedDevice ??= countingDevice();
    const device = await sharedDevice;
    const weights = await model.loadToGPU({ ...config, device });
    for (const [name, weight] of weights.tensors) digests[name] = await digestOfBuffer(device, weight);
    weights.destroy();
  },
  /** A call for each tensor, all at once. */
  async together(model, { filter = [...model.tensors.keys()], onProgress, ...config }, digests) {
    const loadOne = async (name) => {
      digests[name] = await digest(await model.loadTensorToCPU(name, { ...config, onProgress }));
    };
    const failure = (await Promise.allSettled(filter.map(loadOne))).find(
      ({ status }) => status === 'rejected',
    );
    if (failure) throw failure.reason;
  },
  /** The same beside a stream of them all in reverse order. */
  async concurrent(model, config, digests) {
    const streamed = {};
    const filter = [...model.tensors.keys()].reverse();
    const calls = [
      destinations.together(model, config, digests),
      destinations.cpu(model, { ...config, filter }, streamed),
    ];
    const failure = (await Promise.allSettled(calls)).find(({ status }) => status === 'rejected');
    for (const [name, found] of Object.entries(streamed))
      digests[name] = (digests[name] ?? found) === found && found;
    if (failure) throw failure.reason;
  },
  nowhere() {},
};

let running;

/** Aborts the latest load, which then reports the error code `aborted`. */
export const abort = () => running.abort('aborted');

/**
 * Gives the SHA-256 of each tensor that was delivered, the warnings, and the error if there was one.
 * `abortAt` is a number of loaded bytes and `abortAfter` one of milliseconds. Other options go to `openModel`.
 */
export async function load(url, { to = 'cpu', output, filter, abortAt, abortAfter, ...options } = {}) {
  const controller = new AbortController();
  const { signal } = controller;
  running = controller;
  const outcome = { digests: {}, warnings: [], progress: [] };
  const onProgress = ({ loadedBytes, totalBytes }) => {
    outcome.progress.push(loadedBytes / totalBytes);
    if (loadedBytes >= abortAt) controller.abort('aborted');
  };
  const timer = abortAfter >= 0 && setTimeout(() => controller.abort('aborted'), abortAfter);
  let model;
  try {
    model = await openModel(url, { ...options, signal, onWarning: (text) => outcome.warnings.push(text) });
    await destinations[to](model, { output, filter, signal, onProgress }, outcome.digests);
  } catch (error) {
    if (error !== 'aborted' && !(error instanceof TensorFerryError)) throw error;
    const { code = error, message, status, file } = error;
    outcome.error = { code, message, status, file };
  }
  clearTimeout(timer);
  model?.close();
  return outcome;
}
