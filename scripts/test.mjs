// Provisions the toolchain and Chromium, rebuilds, and runs every suite that needs no network.
import { installPackages, listFiles, run } from './run.mjs';

installPackages();
const { bundle } = await import('./bundle.mjs');
const { compileNativeExample, compileTests, compileWasm } = await import('./compile.mjs');
const { ensureChromium } = await import('./toolchain.mjs');

const env = { ...process.env, CHROMIUM: await ensureChromium() };
compileWasm();
await bundle();
run(process.execPath, ['scripts/type-table.mjs', '--check']);

compileTests();
run('build/native/tensorferry_tests', []);
compileNativeExample();
run('build/example/decode_block', []);

for (const folder of ['tests/node', 'tests/browser']) {
  const files = listFiles([folder], /\.test\.mjs$/);
  run(process.execPath, ['--test', '--test-reporter=spec', ...files], { env });
}
