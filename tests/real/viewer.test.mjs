// A real model in the viewer, from another origin.
import assert from 'node:assert/strict';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { button, setUpViewer } from '../support/viewer.mjs';
import { ensureRealModels } from './models.mjs';

const path = join(ensureRealModels(), 'gpt2-Q4_K_M.gguf');
const { visit, models } = await setUpViewer();
models.files['/gpt2.gguf'] = { path };

test('the viewer opens GPT-2 from a small part of the file, then loads it to the software GPU', async (t) => {
  const page = await visit({ url: models.url('/gpt2.gguf') });
  await button(page, 'Load to GPU').waitFor();
  assert.ok(models.bytesSent < statSync(path).size / 2, `${models.bytesSent} bytes`);
  await button(page, 'Load to GPU').click();
  t.diagnostic(await page.getByText('Loaded 149 tensors').textContent({ timeout: 120_000 }));
});
