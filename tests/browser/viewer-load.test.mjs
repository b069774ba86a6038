// Loading a whole model from the viewer.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { until } from '../support/server.mjs';
import { button, fact, heatMapDrawn, setUpViewer } from '../support/viewer.mjs';
import { ggufFile } from '../support/writers.mjs';

const { visit, models } = await setUpViewer();

/** Records the buffers that are alive, and each device's limits. */
const watchGPU = (page) =>
  page.addInitScript(() => {
    Object.assign(globalThis, { buffers: new Set(), limits: [] });
    const after = (type, method, action) => {
      const original = type.prototype[method];
      type.prototype[method] = function (...args) {
        const result = original.apply(this, args);
        action(result, this);
        return result;
      };
    };
    after(GPUDevice, 'createBuffer', (buffer) => globalThis.buffers.add(buffer));
    after(GPUBuffer, 'destroy', (_, buffer) => globalThis.buffers.delete(buffer));
    after(GPUAdapter, 'requestDevice', async (device) =>
      globalThis.limits.push((await device).limits.maxStorageBufferBindingSize),
    );
  });
const liveBuffers = (page) => page.evaluate(() => globalThis.buffers.size);

function serveLarge() {
  models.files['/large.gguf'] = ggufFile({ tensors: [{ name: 'big', dtype: 'F32', shape: [10_000, 4000] }] });
  return models.url('/large.gguf');
}

test('shows the plan, loads to the GPU and frees the buffers', async () => {
  const page = await visit({}, watchGPU);
  await page.getByText('Software adapter').waitFor();
  await page.getByLabel('Form to load in').selectOption('f32');
  await button(page, 'Plan').click();
  // The sample has 1,213,952 values.
  assert.equal(await fact(page, 'GPU memory'), '4.86 MB');
  assert.equal(await page.getByRole('listbox').getByRole('option').count(), 13);
  assert.equal(await liveBuffers(page), 0);

  await button(page, 'Load to GPU').click();
  await page.getByText(/Loaded 13 tensors in [\d.]+ s, at [\d.]+ \w?B\/s/).waitFor();
  assert.equal(await liveBuffers(page), 13);
  await button(page, 'Free memory').click();
  assert.equal(await liveBuffers(page), 0);
});

test('frees the buffers when another model is opened', async () => {
  const page = await visit({}, watchGPU);
  await button(page, 'Load to GPU').click();
  await button(page, 'Free memory').waitFor();
  await page.getByLabel('Model URL').fill(models.url('/gguf-mixed/model.gguf'));
  await button(page, 'Open').click();
  await button(page, 'Load to GPU').waitFor();
  assert.equal(await liveBuffers(page), 0);
});

test('asks for the limits of the plan, shows progress and cancels', async () => {
  const page = await visit({ url: serveLarge(), tab: 'plan' }, watchGPU);
  models.behaviour = { bytesPerSecond: 8e6 };
  await button(page, 'Load to GPU').click();
  await page.getByText(/[\d.]+ \w?B of 160 MB · [\d.]+ \w?B\/s/).waitFor();
  assert.deepEqual(await page.evaluate(() => globalThis.limits), [160e6]);
  await button(page, 'Cancel').click();
  await models.idle();
  await until(async () => (await liveBuffers(page)) === 0);
  await button(page, 'Load to GPU').waitFor();
});

test('a failed load says why and leaves nothing allocated', async () => {
  const page = await visit({ url: serveLarge(), tab: 'plan' }, watchGPU);
  await button(page, 'Load to GPU').waitFor();
  serveLarge();
  await button(page, 'Load to GPU').click();
  assert.match(await page.getByRole('alert').textContent(), /^SOURCE_CHANGED.*Open the model again/);
  assert.equal(await liveBuffers(page), 0);
});

test('without WebGPU it says so, draws the heat map and loads to the CPU', async () => {
  const page = await visit({}, (page) => page.addInitScript(() => delete Navigator.prototype.gpu));
  await page.getByText('WebGPU is not available').waitFor();
  await heatMapDrawn(page);
  await button(page, 'Load to CPU').click();
  await page.getByText('Loaded 13 tensors').waitFor();
});

test('says that it is waiting out an outage, until the server is back or the load is cancelled', async () => {
  const page = await visit({ url: models.url('/gguf-mixed/model.gguf'), tab: 'plan' });
  const notice = page.getByText('The server is having trouble (HTTP 503). Trying again');
  await button(page, 'Load to GPU').waitFor();
  models.behaviour = { status: 503 };
  await button(page, 'Load to GPU').click();
  await notice.waitFor();
  await button(page, 'Cancel').click();
  await notice.waitFor({ state: 'hidden' });

  await button(page, 'Load to GPU').click();
  await notice.waitFor();
  models.reset();
  await page.getByText(/Loaded \d+ tensors/).waitFor();
  assert.equal(await notice.count(), 0);
});
