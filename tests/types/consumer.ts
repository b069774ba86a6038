// Compiled, never run: return types follow the options without casts, and mistakes are refused.
import {
  convertBF16ToF32CPU,
  dtypeInfo,
  type ErrorCode,
  type GPUConfig,
  init,
  loadTensorToCPU,
  loadTensorToGPU,
  type ModelTensor,
  type Output,
  openModel,
  type RawBytes,
  type SplitWeightBuffer,
  TensorFerryError,
  type TypedArray,
  type WeightBuffer,
} from 'tensorferry';
import { elementAt, readTile, sliceStats, tensorLayout } from 'tensorferry/inspect';

/** Whether two types are the same; `any` is the same as no other. */
type Same<A, B> = 0 extends 1 & A ? false : [A, B] extends [B, A] ? true : false;
declare function typeOf<Actual>(value: Actual): {
  is<Expected>(...mismatch: Same<Actual, Expected> extends true ? [] : [never]): void;
};

declare const device: GPUDevice;
declare const bytes: Uint8Array;
declare const flag: boolean;
declare const output: Output;
declare const wide: GPUConfig;
const shape = [2, 256];

// @ts-expect-error The check itself can fail.
typeOf(bytes).is<Float32Array>();

await init({ wasm: new URL('https://example.com/tensorferry.wasm') });
await init({ wasm: bytes });

typeOf(loadTensorToCPU(bytes, { dtype: 'Q4_K', shape })).is<Float32Array>();
typeOf(loadTensorToCPU(bytes, { dtype: 'q4_k_m', shape })).is<Float32Array>();
typeOf(loadTensorToCPU(bytes, { dtype: 'i64', shape })).is<BigInt64Array>();
typeOf(loadTensorToCPU(bytes, { dtype: dtypeInfo(12).name, shape })).is<TypedArray>();
typeOf(loadTensorToCPU(bytes, { dtype: 'I8', shape }, 'w', { output: 'f32' })).is<Float32Array>();
typeOf(loadTensorToCPU(bytes, { dtype: 'F32', shape }, 'w', { output: 'f16' })).is<Uint16Array>();
typeOf(loadTensorToCPU(bytes, { dtype: 'F32', shape }, 'w', { output: 'raw' })).is<RawBytes>();
typeOf(convertBF16ToF32CPU(new Uint16Array(2))).is<Float32Array>();
// @ts-expect-error A location needs a shape.
loadTensorToCPU(bytes, { dtype: 'F32' });

const location = { dtype: 'Q4_K', shape };
typeOf((await loadTensorToGPU(bytes, location, 'w', { device })).data).is<WeightBuffer>();
typeOf((await loadTensorToGPU(bytes, location, 'w', { device, split: false })).data).is<WeightBuffer>();
typeOf((await loadTensorToGPU(bytes, location, 'w', { device, split: true })).data).is<SplitWeightBuffer>();
typeOf((await loadTensorToGPU(bytes, location, 'w', wide)).data).is<WeightBuffer | SplitWeightBuffer>();
// @ts-expect-error The device is required.
await loadTensorToGPU(bytes, location, 'w', {});

const model = await openModel('model.gguf', { cache: true, headers: { Authorization: 'Bearer token' } });
for (const source of [bytes, new Blob([]), new Response(), [new File([], 'a')]]) await openModel(source);
// @ts-expect-error A source is not any object.
await openModel({ url: 'model.gguf' });
// @ts-expect-error The catalog is read-only.
model.tensors.delete('w');

const out = new Float32Array(2);
typeOf(await model.loadTensorToCPU('w')).is<TypedArray>();
typeOf(await model.loadTensorToCPU('w', { output })).is<TypedArray>();
typeOf(await model.loadTensorToCPU('w', { output: 'f32', rows: [0, 1] })).is<Float32Array>();
typeOf(await model.loadTensorToCPU('w', { output: flag ? 'f32' : 'f16' })).is<Float32Array | Uint16Array>();
typeOf(await model.loadTensorToCPU('w', { out })).is<typeof out>();
for await (const { data } of model.streamToCPU({ output: 'f16' })) typeOf(data).is<Uint16Array>();
// @ts-expect-error There is no such output.
await model.loadTensorToCPU('w', { output: 'f64' });

const weights = await model.loadToGPU({
  device,
  output: (tensor) => (tensor.role === 'norm' ? 'f32' : 'raw'),
  filter: (tensor) => {
    typeOf(tensor).is<ModelTensor>();
    return true;
  },
  onProgress: ({ loadedBytes }) => typeOf(loadedBytes).is<number>(),
});
typeOf(weights.tensors.get('w')?.buffer).is<GPUBuffer | undefined>();
for await (const { data } of model.streamToGPU({ device, split: true })) {
  typeOf(data.parts[0]?.buffer.size).is<number>();
  // @ts-expect-error A split tensor has parts instead.
  data.buffer;
}
typeOf((await model.loadTensorToGPU('w', { device, split: flag })).data).is<
  WeightBuffer | SplitWeightBuffer
>();
declare const buffer: GPUBuffer;
const placed = await model.loadToGPU({
  device,
  output: 'affine',
  pack: true,
  fuse: { qk: ['q', 'k'] },
  target: (tensor, role, { byteLength }) =>
    role ? undefined : { buffer, offset: tensor.offset + byteLength },
});
typeOf(placed.tensors.get('qk')?.companions?.scales?.offset).is<number | undefined>();
await model.loadTensorToGPU('w', { device, rowIndices: new Uint32Array(2), target: { buffer } });
// @ts-expect-error A whole model needs a place for each tensor.
await model.loadToGPU({ device, target: { buffer } });
// @ts-expect-error That is not a device.
await model.loadToGPU({ device: {} });

typeOf(tensorLayout(location).depth).is<number>();
typeOf((await readTile(model, 'w', { x: 1 })).values).is<Float32Array>();
typeOf((await sliceStats(model, 'w')).mean).is<number>();
const element = await elementAt(model, 'w', { x: 0, y: 0 });
if (element.valid) typeOf(element.fileByteOffset).is<number>();

try {
  using disposed = await openModel(bytes);
  using _weights = await disposed.loadToGPU({ device });
} catch (error) {
  if (error instanceof TensorFerryError) {
    typeOf(error.code).is<ErrorCode>();
    // @ts-expect-error There is no such code.
    error.code === 'OOPS';
  }
}
