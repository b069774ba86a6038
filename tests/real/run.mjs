// Checks the built package against real models. The first run installs tools and downloads the models.

import { listFiles, run } from '../../scripts/run.mjs';
import { ensureChromium } from '../../scripts/toolchain.mjs';
import { ensureRealModels } from './models.mjs';

console.log(`The models are in ${ensureRealModels()}`);
run(process.execPath, ['scripts/build.mjs', 'js']);
const env = { ...process.env };
const chromium = await ensureChromium();
if (chromium !== 'chromium') env.CHROMIUM = chromium;
const tests = listFiles(['tests/real'], /\.test\.mjs$/);
run(process.execPath, ['--test', '--test-concurrency=1', '--test-reporter=spec', ...tests], { env });
