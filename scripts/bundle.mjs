// Bundles the TypeScript and the prebuilt module into dist/. It needs no C++ toolchain.
import { copyFileSync, readFileSync, rmSync } from 'node:fs';
import { join, relative } from 'node:path';
import { build } from 'esbuild';
import { root, run } from './run.mjs';

const ENTRY_POINTS = {
  index: 'js/index.ts',
  inspect: 'js/inspect/index.ts',
  node: 'js/node/index.ts',
  cli: 'js/cli/main.ts',
};

const SHARED = { absWorkingDir: root, bundle: true, target: 'es2022', minify: true, logLevel: 'warning' };

/**
 * js/wasm.ts finds the module, so Emscripten's glue needs no address of its own. Left in, webpack would write
 * the path of each user's project into their public bundle.
 */
const glueWithoutAddress = {
  name: 'glue-without-address',
  setup: ({ onLoad }) =>
    onLoad({ filter: /prebuilt[\\/]tensorferry\.js$/ }, ({ path }) => ({
      contents: readFileSync(path, 'utf8').replaceAll('import.meta.url', "''"),
    })),
};

/** `import text from 'bundled:./script.ts'` gives that script with all that it imports, to start a worker from. */
const bundledAsText = {
  name: 'bundled-as-text',
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^bundled:/ }, ({ path, resolveDir }) => ({
      path: relative(root, join(resolveDir, path.slice('bundled:'.length))),
      namespace: 'bundled',
    }));
    onLoad({ filter: /./, namespace: 'bundled' }, async ({ path }) => {
      const { outputFiles } = await build({ ...SHARED, entryPoints: [`./${path}`], write: false });
      return { contents: outputFiles[0].text, loader: 'text' };
    });
  },
};

export async function bundle({ types = true } = {}) {
  rmSync(join(root, 'dist'), { recursive: true, force: true });
  await build({
    ...SHARED,
    entryPoints: ENTRY_POINTS,
    outdir: 'dist',
    splitting: true,
    // With the core reachable from every entry point it stays one file, which is smaller and starts sooner.
    inject: ['js/index.ts'],
    format: 'esm',
    sourcemap: 'linked',
    // Keeps the paths in source maps inside the package when node_modules is a link.
    preserveSymlinks: true,
    external: ['node:*'],
    plugins: [glueWithoutAddress, bundledAsText],
  });
  copyFileSync(join(root, 'wasm/prebuilt/tensorferry.wasm'), join(root, 'dist/tensorferry.wasm'));
  if (types) run(process.execPath, ['node_modules/typescript/bin/tsc']);
}
