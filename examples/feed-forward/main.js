import { openModel } from 'tensorferry';
import { relativeError, requestDevice } from '../matvec/gpu.js';
import { feedForward } from './layer.js';

const form = document.querySelector('form');
const status = document.querySelector('[role=status]');

form.onsubmit = async (event) => {
  event.preventDefault();
  status.textContent = '';
  const files = new FormData(form);
  let device;
  let model;
  try {
    const { tensors, input, output } = JSON.parse(await files.get('reference').text());
    device = await requestDevice();
    model = await openModel(files.get('model'));
    const values = await feedForward(device, model, tensors, input);
    const error = relativeError(values, output).toExponential(1);
    status.textContent = `Computed ${values.length} values. Relative error: ${error}`;
  } catch (error) {
    status.textContent = error.message;
  } finally {
    model?.close();
    device?.destroy();
  }
};
