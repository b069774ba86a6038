import { accessSync, constants } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, delimiter, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { chromium } from 'playwright-core';
import { startServer } from './server.mjs';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const IMPORTS = { tensorferry: '/dist/index.js', 'tensorferry/inspect': '/dist/inspect.js' };
export const BLANK_PAGE = `<!doctype html><meta charset="utf-8"><link rel="icon" href="data:,">
<script type="importmap">${JSON.stringify({ imports: IMPORTS })}</script>`;
export const WEBGPU_FLAGS = ['--enable-unsafe-webgpu', '--use-webgpu-adapter=swiftshader'];
export const QUIET_FLAGS = [
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
];

/** `CHROMIUM` is a path or, like the default, a command on PATH. */
function findChromium() {
  const command = process.env.CHROMIUM || 'chromium';
  const folders = basename(command) === command ? process.env.PATH.split(delimiter) : ['.'];
  for (const path of folders.map((folder) => resolve(folder, command))) {
    try {
      accessSync(path, constants.X_OK);
      return path;
    } catch {}
  }
  throw new Error(`${command} was not found. Put \`chromium\` on PATH or set CHROMIUM to its executable.`);
}

/**
 * Starts Chromium and a server for the repository, and opens a blank page whose import map knows the package.
 * @param {object} [options]
 * @param {boolean} [options.persistent] Use a temporary profile on disk. Otherwise OPFS and the Cache API live in memory.
 * @param {Record<string, import('./server.mjs').Content>} [options.files] More files for the page's own origin.
 * @param {string[]} [options.webgpuFlags] Replaces the flags that select the software adapter.
 * @param {string[]} [options.args] More Chromium flags.
 */
export async function launchBrowser({ persistent, files, webgpuFlags = WEBGPU_FLAGS, args = [] } = {}) {
  const options = { executablePath: findChromium(), args: [...webgpuFlags, ...QUIET_FLAGS, ...args] };
  const profile = persistent && (await mkdtemp(join(tmpdir(), 'tensorferry-profile-')));
  const browser = profile ? undefined : await chromium.launch(options);
  const context = await (browser?.newContext() ?? chromium.launchPersistentContext(profile, options));
  const server = await startServer({ root: ROOT, files: { '/blank.html': BLANK_PAGE, ...files } });

  /** Uncaught exceptions and unhandled rejections of every page. */
  const pageErrors = [];
  async function newPage(path = '/blank.html') {
    const page = await context.newPage();
    page.on('pageerror', (error) => pageErrors.push(error));
    await page.goto(server.url(path));
    return page;
  }

  async function close() {
    await (browser ?? context).close();
    await server.close();
    if (profile) await rm(profile, { recursive: true, force: true, maxRetries: 5 });
  }

  return { page: await newPage(), newPage, context, server, pageErrors, close };
}
