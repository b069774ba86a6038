// A fresh Chromium for one suite, and the way to call the code in page/.
import { build } from 'esbuild';
import { root } from '../scripts/run.mjs';
import { launchBrowser } from '../tests/support/browser.mjs';

/** Bundles the peers that import other packages by name. */
export function bundlePeers() {
  return build({
    stdin: {
      contents: `export { gguf } from '@huggingface/gguf'; export { safetensors } from '@jax-js/loaders';`,
      resolveDir: `${root}/bench`,
    },
    outfile: `${root}/build/bench/peers.js`,
    bundle: true,
    format: 'esm',
  });
}

export async function openSession() {
  // BENCH_GPU=1 uses the machine's own adapter instead of the software one.
  const webgpuFlags = process.env.BENCH_GPU
    ? ['--enable-unsafe-webgpu', '--enable-features=Vulkan']
    : undefined;
  const browser = await launchBrowser({ persistent: true, webgpuFlags, args: ['--js-flags=--expose-gc'] });
  const call = (module, name, ...args) =>
    browser.page.evaluate(
      async ([module, name, args]) => (await import(`/bench/page/${module}.mjs`))[name](...args),
      [module, name, args],
    );
  return { ...browser, call };
}
