// A real model straight from its Hub URL, against what NumPy reads from the downloaded file.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { openModel } from 'tensorferry';
import { sha256 } from '../support/served-models.mjs';
import { ensureRealModels } from './models.mjs';

const URL = 'https://huggingface.co/sentence-transformers/all-MiniLM-L6-v2/resolve/main/model.safetensors';
const expected = JSON.parse(readFileSync(join(ensureRealModels(), 'expected.json'), 'utf8'))[
  'all-MiniLM-L6-v2.safetensors'
];

test('all-MiniLM-L6-v2 loads from its Hub URL, in few requests', async (t) => {
  const requests = t.mock.method(globalThis, 'fetch');
  const model = await openModel(URL);
  t.after(() => model.close());
  const found = {};
  for await (const { name, data } of model.streamToCPU()) found[name] = sha256(data);
  assert.deepEqual(
    found,
    Object.fromEntries(Object.entries(expected).map(([name, { sha256 }]) => [name, sha256])),
  );
  t.diagnostic(`${requests.mock.callCount()} requests`);
  assert.ok(requests.mock.callCount() < Object.keys(expected).length / 2);
});
