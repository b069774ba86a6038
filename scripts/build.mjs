// node scripts/build.mjs [all | quick | package | js | native | fuzz]
import { fail, installPackages } from './run.mjs';

installPackages();
const { bundle } = await import('./bundle.mjs');
const { compileFuzzers, compileTests, compileWasm } = await import('./compile.mjs');

const targets = {
  all: [compileWasm, bundle],
  quick: [() => compileWasm({ quick: true }), () => bundle({ types: false })],
  package: [bundle],
  js: [() => bundle({ types: false })],
  native: [compileTests],
  fuzz: [compileFuzzers],
};
const steps = targets[process.argv[2] ?? 'all'] ?? fail(`Targets: ${Object.keys(targets).join(', ')}`);
for (const step of steps) await step();
