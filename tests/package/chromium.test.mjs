// The installed package in Chromium, through each bundler and through none.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { launchBrowser } from '../support/browser.mjs';
import {
  ALL_CHECKS,
  app,
  expected,
  output,
  serve,
  servePlainly,
  serveStrictly,
  startHost,
} from './setting.mjs';

const PAGES = {
  page: expected(ALL_CHECKS),
  threaded: expected(ALL_CHECKS),
  alone: { width: 4, height: 3, depth: 2 },
};
const require = createRequire(join(app, 'package.json'));

let browser;
before(async () => {
  browser = await launchBrowser();
});
after(() => browser.close());

/** Opens a page with empty storage, and gives its report. */
async function visit(t, url) {
  const host = await startHost(t);
  const page = await browser.context.browser().newPage();
  const errors = [];
  page.on('pageerror', (error) => errors.push(error));
  try {
    await page.goto(url + host.query(ALL_CHECKS), { waitUntil: 'commit', timeout: 120_000 });
    return await host.report(errors);
  } finally {
    await page.close();
  }
}

async function checkPages(t, origin) {
  const reports = {};
  for (const name of Object.keys(PAGES)) reports[name] = await visit(t, `${origin}/${name}.html`);
  assert.deepEqual(reports, PAGES);
}

test('plain module scripts and a module worker', async (t) => {
  await checkPages(t, (await servePlainly(t)).origin);
});

for (const [title, name, settings] of [
  ['Vite 8', 'vite', {}],
  // By default it refuses to build any worker that has a dynamic import.
  ['Vite 7', 'vite7', { worker: { format: 'es' } }],
]) {
  test(`${title}, development`, async (t) => {
    const args = [`node_modules/${name}/bin/vite.js`, '--host', '127.0.0.1', '--force'];
    await checkPages(t, await serve(t, process.execPath, args));
  });

  test(`${title}, build`, async (t) => {
    const { build } = await import(pathToFileURL(join(app, `node_modules/${name}/dist/node/index.js`)));
    const outDir = join(app, `node_modules/.built/${name}`);
    const input = Object.keys(PAGES).map((page) => join(app, `${page}.html`));
    await build({ ...settings, root: app, logLevel: 'warn', build: { outDir, rollupOptions: { input } } });
    await checkPages(t, (await serveStrictly(t, outDir)).origin);
  });
}

test('webpack 5', async (t) => {
  const path = join(app, 'node_modules/.built/webpack');
  const names = Object.keys(PAGES);
  const entry = Object.fromEntries(names.map((name) => [name, `./${name}.js`]));
  const webpack = promisify(require('webpack'));
  const stats = await webpack({
    context: app,
    mode: 'production',
    entry,
    output: { path },
    performance: false,
  });
  assert.ok(!stats.hasErrors() && !stats.hasWarnings(), stats.toString());
  assert.ok(
    !readFileSync(join(path, 'page.js'), 'utf8').includes(app),
    "The bundle holds the project's path.",
  );
  const pages = names.map((name) => [`/${name}.html`, `<script src="/${name}.js"></script>`]);
  await checkPages(t, (await serveStrictly(t, path, Object.fromEntries(pages))).origin);
});

for (const bundler of ['turbopack', 'webpack']) {
  test(`Next.js with ${bundler}`, async (t) => {
    const next = require.resolve('next/dist/bin/next');
    // The build renders the client component on the server too.
    await output(process.execPath, [next, 'build', 'next', `--${bundler}`]);
    const origin = await serve(t, process.execPath, [next, 'start', 'next', '-H', '127.0.0.1', '-p', '0']);
    assert.deepEqual(await visit(t, `${origin}/`), expected(ALL_CHECKS));

    const checks = ['cpu', 'inspect'];
    const reply = await fetch(`${origin}/server${(await startHost(t)).query(checks)}`);
    assert.deepEqual(await reply.json(), expected(checks));
  });
}
