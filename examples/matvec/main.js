import { openModel } from 'tensorferry';
import { matvecError } from './check.js';
import { requestDevice } from './gpu.js';

const url = new URLSearchParams(location.search).get('url') ?? '../viewer/sample.gguf';
const status = document.querySelector('[role=status]');

try {
  const device = await requestDevice();
  const model = await openModel(new URL(url, location.href));
  const matrices = [...model.tensors].filter(([, { shape }]) => shape.length === 2);

  for (const [name, { dtype, shape }] of matrices) {
    const { data, allocatedBuffers } = await model.loadTensorToGPU(name, { device, output: 'raw' });
    const values = await model.loadTensorToCPU(name, { output: 'f32' });
    const outcome = await matvecError(device, data, values).then(
      (error) => error.toExponential(1),
      (error) => error.message,
    );
    for (const buffer of allocatedBuffers) buffer.destroy();

    const row = document.querySelector('tbody').insertRow();
    for (const text of [name, dtype, shape.join(' × '), outcome]) row.insertCell().textContent = text;
  }
  model.close();
  status.textContent = `Compared ${matrices.length} matrices.`;
} catch (error) {
  status.textContent = error.message;
}
