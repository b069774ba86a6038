// The shaders through naga, in Deno, which is installed if need be. DENO names another executable.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { root, run } from '../../scripts/run.mjs';
import { cacheFolder } from '../../scripts/toolchain.mjs';
import { NAGA_CHECKS, softwareVulkan } from '../support/naga.mjs';
import { startServer } from '../support/server.mjs';

const DENO_VERSION = '2.9.6';

function denoCommand() {
  if (process.env.DENO) return [process.env.DENO];
  const folder = join(cacheFolder, `deno-${DENO_VERSION}`);
  if (!existsSync(join(folder, 'node_modules/.package-lock.json')))
    run('npm', ['install', '--prefix', folder, '--no-save', '--ignore-scripts', `deno@${DENO_VERSION}`]);
  return [process.execPath, join(folder, 'node_modules/deno/bin.cjs')];
}

const SCRIPT = `
  const library = await import('./dist/index.js');
  const { runChecks } = await import('./tests/support/shader-values.mjs');
  console.log(JSON.stringify(await runChecks(library, ${JSON.stringify(NAGA_CHECKS)})));
  Deno.exit();`;

const server = await startServer({ root });
const [command, ...before] = denoCommand();
const { stdout } = await promisify(execFile)(
  command,
  [...before, 'eval', '--no-config', '--unstable-webgpu', '--location', server.url('/'), SCRIPT],
  { cwd: root, env: { ...process.env, ...softwareVulkan(), DENO_NO_UPDATE_CHECK: '1' } },
).finally(server.close);
const failures = JSON.parse(stdout);

for (const [i, check] of NAGA_CHECKS.entries())
  test(`naga: ${check.join(' ')}`, () => assert.equal(failures[i], null));
