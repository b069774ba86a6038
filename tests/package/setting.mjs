// What the tests of the installed package share. `run.mjs` prepares the folder.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { modelFixture, readFixture } from '../support/fixtures.mjs';
import { startHub } from '../support/hub.mjs';
import { startServer } from '../support/server.mjs';

export const folder = process.env.TENSORFERRY_PACKAGE_TEST ?? assert.fail('Run `npm run test:package`.');
/** A copy of `app/`, with its tools and the tarball installed. */
export const app = join(folder, 'app');
export const tarball = join(folder, 'tensorferry.tgz');
export const fixture = modelFixture('gguf-mixed');

const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');
const weights = Object.entries(fixture.tensors).filter(([name]) => name.endsWith('.weight'));
const values = sha256(Buffer.concat(weights.map(([, { values }]) => Buffer.copyBytesFrom(values))));
const { min, max } = JSON.parse(Buffer.from(readFixture('inspect.json')))['token_embd.weight'].slices[0];
const RESULTS = {
  cpu: values,
  gpu: values,
  hub: values,
  inspect: { min, max },
  cache: { values, complete: [true] },
};
export const ALL_CHECKS = Object.keys(RESULTS);

/** What `app/check.js` must give: ggml's values and NumPy's statistics. */
export const expected = (checks) => Object.fromEntries(checks.map((name) => [name, RESULTS[name]]));

/** Starts a command in the app. */
export function start(command, args, { cwd = app, env } = {}) {
  const { NODE_TEST_CONTEXT, ...inherited } = process.env;
  const quiet = { NO_COLOR: '1', NEXT_TELEMETRY_DISABLED: '1' };
  return spawn(command, args, { cwd, env: { ...inherited, ...quiet, ...env } });
}

/** Runs a command in the app, and gives its output if it succeeds. */
export async function output(command, args, options) {
  const child = start(command, args, options);
  const [stdout, stderr, [status]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, 'close'),
  ]);
  assert.equal(status, 0, `${command} ${args.join(' ')}\n${stdout}${stderr}`);
  return stdout;
}

export async function stop(child) {
  if (child.kill()) await once(child, 'exit');
}

/** Starts a tool's server for the rest of the test, and gives the origin that it prints. */
export function serve(t, command, args, options) {
  const child = start(command, args, options);
  t.after(() => stop(child));
  return new Promise((resolve, reject) => {
    let printed = '';
    const read = (chunk) => {
      printed += chunk;
      const origin = /http:\/\/127\.0\.0\.1:\d+(?=\D)/.exec(printed);
      if (origin) resolve(origin[0]);
    };
    child.stdout.on('data', read);
    child.stderr.on('data', read);
    child.on('close', () => reject(new Error(printed)));
  });
}

/** Other origins, for the rest of the test, that serve the model, as a Hub does too, and take a page's report. */
export async function startHost(t) {
  const server = await startServer({
    files: { '/model.gguf': { path: fixture.path }, '/report': 'Received' },
  });
  const hub = await startHub({ 'org/repo': { files: { 'model.gguf': readFileSync(fixture.path) } } });
  t.after(() => Promise.all([server.close(), hub.close()]));
  return {
    server,
    query: (checks) =>
      `?${new URLSearchParams({
        checks,
        model: server.url('/model.gguf'),
        hub: hub.origin,
        report: server.url('/report'),
        sha256: sha256(readFileSync(fixture.path)),
      })}`,
    /** Waits for a report, unless `errors` gets an entry first. */
    async report(errors = []) {
      for (const deadline = Date.now() + 120_000; Date.now() < deadline; await sleep(20)) {
        assert.deepEqual(errors, []);
        const request = server.log.find(({ path }) => path === '/report');
        if (request) return JSON.parse(decodeURIComponent(request.query.slice(1)));
      }
      assert.fail('The page sent no report.');
    },
  };
}

/** Serves a folder for the rest of the test, under a strict policy and without COOP or COEP. */
export async function serveStrictly(t, root, files) {
  const headers = { 'content-security-policy': "script-src 'self' 'wasm-unsafe-eval'" };
  const server = await startServer({ root, files, behaviour: { headers } });
  t.after(() => server.close());
  return server;
}

/** Serves the app with no bundler. A worker has no import map, so the modules import the package by URL. */
export function servePlainly(t) {
  const byUrl = (name) =>
    readFileSync(join(app, name), 'utf8')
      .replace("'tensorferry'", "'/node_modules/tensorferry/dist/index.js'")
      .replace("'tensorferry/inspect'", "'/node_modules/tensorferry/dist/inspect.js'");
  return serveStrictly(t, app, { '/check.js': byUrl('check.js'), '/alone.js': byUrl('alone.js') });
}
