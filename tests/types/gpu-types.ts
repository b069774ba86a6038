// Where a project has WebGPU's types, a loaded buffer is its own `GPUBuffer`, with every member.
import type { Model } from 'tensorferry';

declare const model: Model;
declare const adapter: GPUAdapter;

const device = await adapter.requestDevice({ requiredLimits: model.plan().requiredLimits });
const { data } = await model.loadTensorToGPU('w', { device });
device.queue.writeBuffer(data.buffer, 0, new Uint8Array(4));
await data.buffer.mapAsync(1);
