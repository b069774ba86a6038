// Takes away or renames each companion and setting of each quantized fixture in turn. A weight must then keep
// its values or get a problem.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { openModel } from 'tensorferry';
import { checkpoint, takeApart } from '../support/checkpoints.mjs';
import { firstDifference, seeded } from '../support/compare.mjs';
import { modelFixture, modelNames } from '../support/fixtures.mjs';

const RENAMINGS = [
  (name) => `${name}_2`,
  (name) => name.slice(0, -1),
  (name) => name.replace(/[^.]*$/, 'alpha'),
  (name) => name.replace(/[^.]*$/, (word) => word.toUpperCase().replace(/^/, 'x')),
];

/** ollama's global scale is optional and stated nowhere, so without it a file is another one that is valid. */
const leavesAnotherValidFile = (fixture, change) =>
  fixture.startsWith('ollama') && /^without .*\.global_scale$/.test(change);

/** Yields `[what was done, a changed copy]` for each key, taken away and renamed. */
function* eachKeyChanged(object, random, isChosen = () => true) {
  for (const key of Object.keys(object).filter(isChosen)) {
    const { [key]: value, ...others } = object;
    const renamed = RENAMINGS[random(RENAMINGS.length)](key);
    yield [`without ${key}`, others];
    if (!(renamed in others)) yield [`${key} as ${renamed}`, { ...others, [renamed]: value }];
  }
}

/** The same for the keys at every depth, but for those that are null, which say nothing; and each as text. */
function* eachSettingChanged(settings, random) {
  if (settings?.constructor !== Object) return;
  yield* eachKeyChanged(settings, random, (key) => settings[key] !== null);
  for (const [key, value] of Object.entries(settings)) {
    if (value !== null && typeof value !== 'string')
      yield [`${key} as text`, { ...settings, [key]: JSON.stringify(value) }];
    for (const [change, inner] of eachSettingChanged(value, random))
      yield [`in ${key}, ${change}`, { ...settings, [key]: inner }];
  }
}

function* mutations(parts, expected, random) {
  const isCompanion = (name) => !(name in expected) && !/(\.qweight|\.weight_packed|[._]blocks)$/.test(name);
  for (const [change, tensors] of eachKeyChanged(parts.tensors, random, isCompanion))
    yield [change, { ...parts, tensors }];
  for (const part of ['config', 'metadata']) {
    for (const [change, changed] of eachSettingChanged(parts[part], random))
      yield [`in ${part}, ${change}`, { ...parts, [part]: changed }];
  }
  for (const [name, [dtype, , bytes]] of Object.entries(parts.tensors)) {
    if (!name.includes('.quant_state.')) continue;
    for (const [change, state] of eachSettingChanged(JSON.parse(bytes), random)) {
      const text = Buffer.from(JSON.stringify(state));
      const tensors = { ...parts.tensors, [name]: [dtype, [text.length], text] };
      yield [`in ${name}, ${change}`, { ...parts, tensors }];
    }
  }
}

for (const fixture of modelNames) {
  const { open, tensors: expected } = modelFixture(fixture);
  const weights = Object.keys(expected).filter((name) => expected[name].scheme);
  if (!open.includes('.safetensors') || weights.length === 0) continue;

  test(`${fixture}: the same values or a problem, whatever is missing or renamed`, async () => {
    const wrong = [];
    let refusals = 0;
    for (const [change, parts] of mutations(takeApart(fixture), expected, seeded(12))) {
      if (leavesAnotherValidFile(fixture, change)) continue;
      const model = await openModel(checkpoint(parts.tensors, parts.metadata).bytes(), {
        config: parts.config,
      });
      for (const name of weights) {
        const { problem, shape } = model.tensors.get(name);
        refusals += Number(Boolean(problem));
        if (problem) continue;
        const values = await model.loadTensorToCPU(name, { output: 'f32' });
        const differs = firstDifference(values, expected[name].values, { signedZeros: false });
        if (differs || `${shape}` !== `${expected[name].shape}`) wrong.push(`${change}: ${name}`);
      }
      model.close();
    }
    assert.deepEqual(wrong, []);
    assert.ok(refusals >= weights.length, 'no weight has a value without its scales');
  });
}
