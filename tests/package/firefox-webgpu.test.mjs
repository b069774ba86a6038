// The installed package's shaders on Firefox's WebGPU, with a software Vulkan driver.
import assert from 'node:assert/strict';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { root, versionOf } from '../../scripts/run.mjs';
import { NAGA_CHECKS, softwareVulkan } from '../support/naga.mjs';
import { startServer } from '../support/server.mjs';
import { app, folder, start, stop } from './setting.mjs';

const firefox =
  [process.env.FIREFOX, 'firefox-esr', 'firefox'].find((command) => command && versionOf(command)) ??
  assert.fail('Install Firefox (on Debian: apt-get install firefox-esr), or set FIREFOX to its executable.');

const PREFERENCES = {
  'dom.webgpu.enabled': true,
  'gfx.webgpu.ignore-blocklist': true,
  'network.dns.disabled': true,
  'network.proxy.type': 0,
};

test('each type and scheme gives its reference values in Firefox', async (t) => {
  const packageServer = await startServer({ root: join(app, 'node_modules/tensorferry/dist') });
  t.after(packageServer.close);
  const page = `<!doctype html><script type="module">
    import * as library from '${packageServer.url('/index.js')}';
    import { runChecks } from '/tests/support/shader-values.mjs';
    const checks = ${JSON.stringify(NAGA_CHECKS)};
    const report = await runChecks(library, checks).then(
      (failures) => ({ ran: failures.length, failed: failures.flatMap((text, i) => (text ? checks[i] + ': ' + text : [])) }),
      (error) => ({ ran: 0, failed: [String(error)] }),
    );
    report.failed = report.failed.slice(0, 5).map((text) => text.slice(0, 600));
    fetch('/report?' + encodeURIComponent(JSON.stringify(report)));
  </script>`;
  const server = await startServer({ root, files: { '/checks.html': page, '/report': 'Received' } });
  t.after(server.close);

  const profile = mkdtempSync(join(folder, 'firefox-'));
  const lines = Object.entries(PREFERENCES).map(([name, value]) => `user_pref("${name}", ${value});\n`);
  writeFileSync(join(profile, 'user.js'), lines.join(''));
  const child = start(
    firefox,
    ['--headless', '--no-remote', '--profile', profile, server.url('/checks.html')],
    {
      env: { HOME: folder, ...softwareVulkan() },
    },
  );
  child.stdout.resume();
  child.stderr.resume();
  t.after(() => stop(child));

  const report = () => server.log.find(({ path }) => path === '/report');
  for (const deadline = Date.now() + 900_000; !report() && Date.now() < deadline; ) await sleep(100);
  assert.ok(report(), 'The page sent no report.');
  assert.deepEqual(JSON.parse(decodeURIComponent(report().query.slice(1))), {
    ran: NAGA_CHECKS.length,
    failed: [],
  });
});
