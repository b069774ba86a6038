// Runs tests inside Chromium, on a real WebGPU device.
import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';
import { launchBrowser } from './browser.mjs';

async function runInPage([source, argument]) {
  const [library, support] = await Promise.all([import('tensorferry'), import('/tests/support/gpu.mjs')]);
  await library.init();
  globalThis.sharedDevice ??= await support.requestDevice();
  const device = globalThis.sharedDevice;
  device.liveBuffers.clear();
  await new Function(`return ${source}`)()({ ...library, ...support, device }, argument);
  await device.queue.onSubmittedWorkDone();
  support.assertEqual(device.uncapturedErrors.splice(0), [], 'uncaptured errors');
  support.assertEqual(
    [...device.liveBuffers].map(({ label }) => label),
    [],
    'buffers left',
  );
}

/**
 * Gives `gpuTest(title, body, argument)`. The body runs in the page, so it cannot see the variables around it. It is
 * passed the package's exports, those of gpu.mjs and a `device`, on which it must leave no buffer and no error.
 */
export function gpuTests(browserOptions) {
  let browser;
  before(async () => {
    browser = await launchBrowser(browserOptions);
  });
  after(() => browser?.close());
  return (title, body, argument) =>
    test(title, async () => {
      await browser.page.evaluate(runInPage, [`${body}`, argument]);
      assert.deepEqual(browser.pageErrors.splice(0), []);
    });
}
