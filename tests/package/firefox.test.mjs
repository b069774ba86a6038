// The CPU path and the cache in stock Firefox, which Playwright cannot drive: each page reports by itself.
import assert from 'node:assert/strict';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { versionOf } from '../../scripts/run.mjs';
import { expected, folder, servePlainly, start, startHost, stop } from './setting.mjs';

const firefox =
  [process.env.FIREFOX, 'firefox-esr', 'firefox'].find((command) => command && versionOf(command)) ??
  assert.fail('Install Firefox (on Debian: apt-get install firefox-esr), or set FIREFOX to its executable.');

// Without name lookups, Firefox's own services stay offline.
const PREFERENCES = { 'network.dns.disabled': true, 'network.proxy.type': 0 };

async function visit(profile, host, url) {
  const child = start(firefox, ['--headless', '--no-remote', '--profile', profile, url], {
    env: { HOME: folder },
  });
  child.stdout.resume();
  child.stderr.resume();
  return host.report().finally(() => stop(child));
}

for (const page of ['page', 'threaded']) {
  test(`Firefox decodes, caches, and loads after a restart with the server down: ${page}.html`, async (t) => {
    const profile = mkdtempSync(join(folder, 'firefox-'));
    const lines = Object.entries(PREFERENCES).map(([name, value]) => `user_pref("${name}", ${value});\n`);
    writeFileSync(join(profile, 'user.js'), lines.join(''));
    const url = (await servePlainly(t)).url(`/${page}.html`);
    const host = await startHost(t);

    const checks = ['cpu', 'inspect', 'cache'];
    assert.deepEqual(await visit(profile, host, url + host.query(checks)), expected(checks));
    host.server.reset(({ path }) => (path === '/model.gguf' ? { status: 503 } : {}));
    assert.deepEqual(await visit(profile, host, url + host.query(['cache'])), expected(['cache']));
  });
}
