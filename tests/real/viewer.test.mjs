// A real model in the viewer, from another origin.
import assert from 'node:assert/strict';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { button, exportedCSV, fact, search, setUpViewer } from '../support/viewer.mjs';
import { ensureJudgedModels } from './judged.mjs';

const folder = ensureJudgedModels();
const path = join(folder, 'gpt2-Q4_K_M.gguf');
const { visit, models } = await setUpViewer();
models.files['/gpt2.gguf'] = { path };
models.files['/gpt2-F32.gguf'] = { path: join(folder, 'gpt2-F32.gguf') };

test('the viewer opens GPT-2 from a small part of the file, then loads it to the software GPU', async (t) => {
  const page = await visit({ url: models.url('/gpt2.gguf') });
  await button(page, 'Load to GPU').waitFor();
  assert.ok(models.bytesSent < statSync(path).size / 2, `${models.bytesSent} bytes`);
  await button(page, 'Load to GPU').click();
  t.diagnostic(await page.getByText('Loaded 149 tensors').textContent({ timeout: 120_000 }));
});

test('the viewer finds “café” in GPT-2’s vocabulary, and goes to its row', async () => {
  const page = await visit({ url: models.url('/gpt2.gguf'), tab: 'vocabulary' });
  await search(page, 'tokens', 'café');
  await page.keyboard.press('Enter');
  await page.getByRole('heading', { name: 'Token 40304: “ café”' }).waitFor();
  await button(page, 'Its row in token_embd.weight').click();
  assert.equal(await fact(page, 'Index'), '[40304, 0]');
});

test('the overview of GPT-2 against its Q4_K_M exports NumPy’s figures, worst first', async () => {
  const { gpt2 } = JSON.parse(readFileSync(join(folder, 'judged.json'), 'utf8'));
  const page = await visit({
    url: models.url('/gpt2-F32.gguf'),
    compare: models.url('/gpt2.gguf'),
    tab: 'overview',
  });
  await button(page, 'Compare 149 tensors').click();
  await page.getByText('Compared 149 tensors').waitFor({ timeout: 120_000 });
  const rows = (await exportedCSV(page)).filter(({ finding }) => !finding);
  assert.equal(rows.length, 149);
  for (const [at, row] of rows.entries()) {
    const {
      original: { min, max, std },
      distance,
    } = gpt2[row.name];
    for (const [figure, expected] of Object.entries({ min, max, std, ...distance }))
      assert.ok(Math.abs(row[figure] - expected) <= 1e-6 * Math.abs(expected), `${figure} of ${row.name}`);
    assert.ok(!at || Number(row.relativeError) <= Number(rows[at - 1].relativeError));
  }
});
