// Ties the committed module in wasm/prebuilt to the sources that it was built from.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { listFiles, root } from './run.mjs';

export const stampPath = join(root, 'wasm/prebuilt/sources.sha256');

export function sourceStamp() {
  const sources = listFiles(['cmake', 'shaders', 'src', 'wasm'], /^(?!wasm\/prebuilt).*\.\w+$/);
  const hash = createHash('sha256');
  for (const path of ['CMakeLists.txt', ...sources]) {
    hash.update(`${path}\0${readFileSync(join(root, path), 'utf8').replaceAll('\r\n', '\n')}\0`);
  }
  return `${hash.digest('hex')}\n`;
}
