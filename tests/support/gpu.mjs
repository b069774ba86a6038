// Devices that count their buffers, read-back and assertions. It runs in a page or a worker.
import { firstDifference } from './compare.mjs';
import { blockMatrix } from './matrices.mjs';

export * from './coded-matrices.mjs';
export * from './matrices.mjs';

/** A new device. `device.liveBuffers` holds every buffer that was made and not yet destroyed. */
export async function requestDevice(descriptor) {
  const device = await (await navigator.gpu.requestAdapter()).requestDevice(descriptor);
  device.liveBuffers = new Set();
  device.uncapturedErrors = [];
  device.onuncapturederror = ({ error }) => device.uncapturedErrors.push(error.message);
  device.createBuffer = (descriptor) => {
    const buffer = GPUDevice.prototype.createBuffer.call(device, descriptor);
    device.liveBuffers.add(buffer);
    buffer.destroy = () => {
      device.liveBuffers.delete(buffer);
      GPUBuffer.prototype.destroy.call(buffer);
    };
    return buffer;
  };
  return device;
}

/** A buffer that holds `bytes`, padded to a whole word. */
export function filledBuffer(device, bytes, usage = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_DST) {
  const size = Math.ceil(bytes.length / 4) * 4;
  const buffer = device.createBuffer({
    size,
    usage: usage | GPUBufferUsage.COPY_SRC,
    mappedAtCreation: true,
  });
  new Uint8Array(buffer.getMappedRange()).set(bytes);
  buffer.unmap();
  return buffer;
}

export async function readBuffer(device, buffer, offset = 0, size = buffer.size - offset) {
  const readable = device.createBuffer({ size, usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST });
  const encoder = device.createCommandEncoder();
  encoder.copyBufferToBuffer(buffer, offset, readable, 0, size);
  device.queue.submit([encoder.finish()]);
  await readable.mapAsync(GPUMapMode.READ);
  const bytes = readable.getMappedRange().slice(0);
  readable.destroy();
  return bytes;
}

/** A weight's payload: floats for f32, bits for f16, and else bytes. */
export async function readWeight(device, { buffer, dtype, byteLength }) {
  const ArrayType = { f32: Float32Array, f16: Uint16Array }[dtype] ?? Uint8Array;
  return new ArrayType(await readBuffer(device, buffer), 0, byteLength / ArrayType.BYTES_PER_ELEMENT);
}

/** Reads a result's payload, and destroys its buffers. */
export async function consume(device, { data, allocatedBuffers }) {
  const payload = await readWeight(device, data);
  for (const buffer of allocatedBuffers) buffer.destroy();
  return payload;
}

export const fixtureUrl = (name) => `${location.origin}/tests/fixtures/data/${name}`;

export async function fetchFixture(name, ArrayType = Uint8Array) {
  const response = await fetch(fixtureUrl(name));
  if (!response.ok) throw new Error(`There is no fixture ${name}.`);
  return new ArrayType(await response.arrayBuffer());
}

/** A `blockMatrix` of the type whose `dtypeInfo` is given. */
export async function fetchMatrix({ name: dtype, blockSize }, shape, padded) {
  const stored = await fetchFixture(`types/${dtype}.bin`);
  const values = await fetchFixture(`types/${dtype}.f32`, Float32Array);
  return blockMatrix({ dtype, stored, values, blockSize }, shape, padded);
}

/** A fixture model's URL, and each tensor's shape and reference values. */
export async function fetchModel(name) {
  const { open, tensors } = await (await fetch(fixtureUrl(`models/${name}/expected.json`))).json();
  const values = await fetchFixture(`models/${name}/expected.f32`, Float32Array);
  for (const tensor of Object.values(tensors)) {
    const count = tensor.shape.reduce((a, b) => a * b, 1);
    tensor.values = values.subarray(tensor.offset / 4, tensor.offset / 4 + count);
  }
  return { url: fixtureUrl(`models/${name}/${open}`), tensors };
}

export function assertEqual(actual, expected, label = '') {
  const [a, b] = [actual, expected].map((value) => JSON.stringify(value));
  if (a !== b) throw new Error(`${label}: ${a}, not ${b}`);
}

export function assertSame(actual, expected, label = '', options = undefined) {
  const difference = firstDifference(actual, expected, options);
  if (difference) throw new Error(`${label}: ${difference}`);
}

/** Resolves to the error, whose `code` must be the one given. */
export async function assertRejects(promise, code, label = '') {
  const error = await promise.then(
    () => undefined,
    (error) => error,
  );
  assertEqual(error?.code, code, `${label} (${error})`);
  return error;
}

/** Compares two `memoryStats()`. Where a block lands in the heap changes its size by a few bytes. */
export function assertFlat(after, before, label = '') {
  const flat = after.heapBytes === before.heapBytes && after.heapUsedBytes - before.heapUsedBytes <= 64;
  assertEqual(flat, true, `${label} ${JSON.stringify({ before, after })}`);
}
