// Routing, against the table that doppler-gpu 0.5.1 gave. Every difference must be one that docs/migrating.md lists.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { cases, FIELDS } from '../routing/cases.mjs';
import { launchBrowser } from '../support/browser.mjs';

const read = (path) => readFileSync(new URL(path, import.meta.url), 'utf8');
const toRecord = (row) => Object.fromEntries(FIELDS.map((field, i) => [field, row[i]]));
const isQ4K = ({ dtype }) => dtype.startsWith('Q4_K');

/**
 * By their names in the guide. Each is given a case and doppler-gpu's row, as the earlier ones have left it, and
 * returns the fields that tensorferry answers otherwise.
 */
const DIFFERENCES = {
  'Packed Q4_K': ({ location }, row) =>
    isQ4K(location) &&
    row.isPackedQ4K === '1' && { forms: row.getQ4KOutputDtype, layout: row.getWeightLayout },
  'Q6_K and W4A16': ({ location: { dtype } }, row) =>
    (dtype === 'Q6_K' || (dtype === 'W4A16' && row.forms !== 'w4a16')) && { forms: row.getQ4KOutputDtype },
  'Other types': ({ location: { dtype } }, row) =>
    ['Q4_0', 'Q8_0'].includes(dtype) && { forms: row.getQ4KOutputDtype, layout: 'row' },
  'Integers and F64': ({ location }) => location.dtype === 'I32' && { forms: 'i32' },
  'LiteRT rows of odd length': ({ location }, row) =>
    row.forms === 'litert_int4' &&
    location.shape[1] % 2 && { forms: 'f16', isLiteRTAffineInt4FusedEligible: '0' },
  'Every role gets a `WeightBuffer`': (_, row) => row.layout === 'bare' && { layout: 'row' },
  'The `column` label': ({ location }) => location.layout === 'column' && { layout: 'column' },
};

async function routeInPage() {
  const library = await import('tensorferry');
  const { cases, companions, tableRow } = await import('/tests/routing/cases.mjs');
  const device = await (await navigator.gpu.requestAdapter()).requestDevice();
  const limits = { maxBufferSize: device.limits.maxBufferSize };
  Object.defineProperty(device, 'limits', { value: limits });
  const rows = [];
  for (const { location, config: given, bindingLimit } of cases) {
    limits.maxStorageBufferBindingSize = bindingLimit;
    // These two have other defaults.
    const { keepF32Weights = false, allowF32UpcastNonMatmul = true } = given;
    const config = {
      ...given,
      keepF32Weights,
      allowF32UpcastNonMatmul,
      device,
      decodeOn: 'cpu',
      onWarning() {},
    };
    if (location.storage) config.companions = companions;
    const { data, allocatedBuffers } = await library.loadTensorToGPU(
      new Uint8Array(location.size),
      location,
      'w',
      config,
    );
    rows.push(
      tableRow(
        library,
        { location, config },
        Object.keys(data.materializations).sort().join('+'),
        data.layout,
      ),
    );
    for (const buffer of allocatedBuffers) buffer.destroy();
  }
  return rows;
}

test("routes and predicates are doppler-gpu's, but for the documented differences", async (t) => {
  const browser = await launchBrowser();
  t.after(browser.close);
  const ours = (await browser.page.evaluate(routeInPage)).map(toRecord);
  const [, ...theirs] = read('../routing/doppler.tsv')
    .trimEnd()
    .split('\n')
    .map((line) => toRecord(line.split('\t')));
  assert.equal(theirs.length, cases.length);

  const seen = new Set();
  cases.forEach((each, i) => {
    const expected = theirs[i];
    for (const [name, differ] of Object.entries(DIFFERENCES)) {
      for (const [field, value] of Object.entries(differ(each, expected) || {})) {
        if (expected[field] !== value) seen.add(name);
        expected[field] = value;
      }
    }
    assert.deepEqual({ ...each, ...ours[i] }, { ...each, ...expected });
  });
  assert.deepEqual([...seen].sort(), Object.keys(DIFFERENCES).sort());
  const guide = read('../../docs/migrating.md');
  for (const name of seen)
    assert.ok(guide.replaceAll(/ +/g, ' ').includes(`| ${name} |`), `docs/migrating.md lacks "${name}"`);
});
