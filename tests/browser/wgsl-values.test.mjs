// wgslWeight() for every type and every fixture model, against the values of the library that wrote it.
import { modelNames } from '../support/fixtures.mjs';
import { gpuTests } from '../support/gpu-page.mjs';
import { floatTypes } from '../support/naga.mjs';

const gpuTest = gpuTests();

const check = async (t, [kind, name]) => {
  const { CHECKS } = await import('/tests/support/shader-values.mjs');
  await CHECKS[`${kind}Values`](t, name);
  await CHECKS[`${kind}Dot`](t, name);
};

for (const name of floatTypes) gpuTest(`${name}: true values and their dot product`, check, ['type', name]);
for (const name of modelNames) gpuTest(`${name}: true values and their dot product`, check, ['model', name]);
