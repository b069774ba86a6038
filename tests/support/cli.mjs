// Runs the command line in a temporary folder, beside a server. Both last until the test file ends.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buffer, text } from 'node:stream/consumers';
import { after } from 'node:test';
import { fileURLToPath } from 'node:url';
import { startServer } from './server.mjs';
import { ggufFile } from './writers.mjs';

export const manifest = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url)));
export const bin = fileURLToPath(new URL(`../../${manifest.bin.tensorferry}`, import.meta.url));
export const folder = mkdtempSync(join(tmpdir(), 'tensorferry-cli-'));
export const server = await startServer();
after(() => {
  rmSync(folder, { recursive: true });
  return server.close();
});

/** Node's arguments for a command that takes its standard error for a terminal. */
export const ON_TERMINAL = ['--import', 'data:text/javascript,process.stderr.isTTY=true'];

/** A tensor `t` that is read in more than one piece. */
export const large = ggufFile({ tensors: [{ name: 't', dtype: 'F32', shape: [2100, 2048] }] });

export const start = (args, nodeArgs = [], options = {}) =>
  spawn(process.execPath, [...nodeArgs, bin, ...args], { cwd: folder, ...options });

export async function finish(child) {
  const [bytes, errors, [code]] = await Promise.all([
    buffer(child.stdout),
    text(child.stderr),
    once(child, 'close'),
  ]);
  return { code, bytes, output: bytes.toString(), errors };
}

export const run = (...args) => finish(start(args));

export async function runJson(...args) {
  const { code, output } = await run(...args, '--json');
  return { code, ...JSON.parse(output) };
}

export function serve(path, file) {
  server.reset();
  server.files[path] = file;
  return server.url(path);
}
