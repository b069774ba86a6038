// `npm start`, run in a copy of the sources because it rebuilds dist/.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { root } from '../../scripts/run.mjs';
import { launchBrowser } from '../support/browser.mjs';
import { heatMapDrawn } from '../support/viewer.mjs';

test('npm start serves the viewer, the package and the examples, on another port if its own is taken', async (t) => {
  const { page, server, close } = await launchBrowser();
  const copy = mkdtempSync(join(tmpdir(), 'tensorferry-start-'));
  for (const path of ['package.json', 'tsconfig.json', 'scripts', 'js', 'wasm/prebuilt', 'examples']) {
    cpSync(join(root, path), join(copy, path), { recursive: true });
  }
  symlinkSync(join(root, 'node_modules'), join(copy, 'node_modules'), 'junction');
  const env = { ...process.env, PORT: new URL(server.origin).port };
  const child = spawn(process.execPath, ['scripts/start.mjs'], { cwd: copy, env });
  t.after(async () => {
    child.kill();
    await close();
    rmSync(copy, { recursive: true });
  });

  const printed = await Promise.race([once(child.stdout, 'data'), text(child.stderr)]);
  const [origin] = /http:\/\/127\.0\.0\.1:\d+/.exec(printed) ?? assert.fail(printed);
  assert.notEqual(origin, server.origin);
  for (const path of ['/', '/examples/viewer']) {
    await page.goto(origin + path);
    await heatMapDrawn(page);
  }

  const get = (path, headers) => fetch(origin + path, { headers });
  assert.equal((await get('/dist/tensorferry.wasm')).headers.get('content-type'), 'application/wasm');
  assert.equal((await get('/sample.gguf', { range: 'bytes=100-' })).status, 206);
  assert.equal((await get('/package.json')).status, 404);
});
