// Records how doppler-gpu routes each case, in doppler.tsv. It needs Node 22 and the benchmark's packages:
//   npm ci --prefix bench --omit=optional --ignore-scripts && node tests/routing/generate.mjs
import { writeFileSync } from 'node:fs';
import { cases, companions, FIELDS, tableRow } from './cases.mjs';

// Routing needs no values, so the device accepts every call and does nothing.
const inert = (own = {}) =>
  new Proxy(own, { get: (target, key) => (key in target || key === 'then' ? target[key] : () => inert()) });
globalThis.GPUBuffer = class {
  constructor({ size, usage, label }) {
    Object.assign(this, { size, usage, label });
  }
  destroy() {}
};
globalThis.GPUBufferUsage = {
  MAP_READ: 1,
  MAP_WRITE: 2,
  COPY_SRC: 4,
  COPY_DST: 8,
  UNIFORM: 64,
  STORAGE: 128,
};
globalThis.GPUShaderStage = { COMPUTE: 4 };
const limits = {
  maxBufferSize: 2 ** 28,
  maxComputeWorkgroupsPerDimension: 65535,
  maxComputeInvocationsPerWorkgroup: 256,
};
const device = inert({
  limits,
  features: new Set(['shader-f16', 'subgroups']),
  lost: new Promise(() => {}),
  queue: inert({ onSubmittedWorkDone: async () => {} }),
  popErrorScope: async () => null,
  createBuffer: (descriptor) => new GPUBuffer(descriptor),
  createShaderModule: () => inert({ getCompilationInfo: async () => ({ messages: [] }) }),
});

const doppler = (path) => import(`../../bench/node_modules/doppler-gpu/src/${path}.js`);
const loader = await doppler('loader/tensors/tensor-loader');
const { getBufferDtype } = await doppler('gpu/weight-buffer');
(await doppler('gpu/device')).setDevice(device);

async function route({ location, config, bindingLimit }) {
  const bytes = Object.assign(new Uint8Array(location.size), { storageCompanions: companions });
  // The first reading chooses the route. Its buffer pool, which reads next, would refuse a limit so small.
  const readings = [bindingLimit];
  Object.defineProperty(limits, 'maxStorageBufferBindingSize', {
    get: () => readings.pop() ?? 2 ** 27,
    configurable: true,
  });
  try {
    const { data } = await loader.loadTensorToGPU(bytes, location, 'w', config);
    if (data instanceof GPUBuffer) return [getBufferDtype(data) ?? 'untagged', 'bare'];
    return [Object.keys(data.materializations).sort().join('+'), data.layout];
  } catch (error) {
    // Its CPU decoder reads past the end of packed Q4_K.
    const overran = error instanceof RangeError && loader.isPackedQ4K(location);
    if (!overran && !error.message.startsWith('Unsupported packed quantization')) throw error;
    return ['error', 'error'];
  }
}

const rows = [FIELDS];
for (const each of cases) rows.push(tableRow(loader, each, ...(await route(each))));
writeFileSync(new URL('doppler.tsv', import.meta.url), rows.map((row) => `${row.join('\t')}\n`).join(''));
