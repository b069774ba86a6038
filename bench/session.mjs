// A fresh Chromium for one suite, and the way to call the code in page/.
import { build } from 'esbuild';
import { root } from '../scripts/run.mjs';
import { BLANK_PAGE, QUIET_FLAGS, WEBGPU_FLAGS } from '../tests/support/browser.mjs';
import { startServer } from '../tests/support/server.mjs';
import { startChromium } from './chromium.mjs';

/** Bundles the peers that import other packages by name. */
export function bundlePeers() {
  return build({
    stdin: {
      contents: `export { gguf } from '@huggingface/gguf'; export { safetensors } from '@jax-js/loaders';`,
      resolveDir: `${root}/bench`,
    },
    outdir: `${root}/build/bench`,
    entryNames: 'peers',
    bundle: true,
    external: ['fs', 'stream', 'url'], // Imported only under Node.
    splitting: true,
    format: 'esm',
  });
}

/** `pattern` says which rows `wants` accepts. */
export async function openSession(pattern = '') {
  // BENCH_GPU=1 uses the machine's own adapter instead of the software one.
  const gpuFlags = process.env.BENCH_GPU
    ? ['--enable-unsafe-webgpu', '--enable-features=Vulkan']
    : WEBGPU_FLAGS;
  const browser = startChromium([...gpuFlags, ...QUIET_FLAGS, '--ignore-certificate-errors']);
  const server = await startServer({ root, files: { '/blank.html': BLANK_PAGE } });
  const newPage = () => browser.newPage(server.url('/blank.html'));
  const page = await newPage();
  const call = (module, name, ...args) =>
    page.evaluate(
      async ([module, name, args]) => (await import(`/bench/page/${module}.mjs`))[name](...args),
      [module, name, args],
    );
  const wants = (row) => new RegExp(pattern, 'i').test(row);
  return { server, page, newPage, call, wants, close: () => Promise.all([browser.close(), server.close()]) };
}
