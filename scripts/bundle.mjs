// Bundles the TypeScript and the prebuilt module into dist/. It needs no C++ toolchain.
import { copyFileSync, existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { root, run } from './run.mjs';

const ENTRY_POINTS = {
  index: 'js/index.ts',
  inspect: 'js/inspect/index.ts',
  node: 'js/node/index.ts',
  cli: 'js/cli/main.ts',
};

export async function bundle({ types = true } = {}) {
  rmSync(join(root, 'dist'), { recursive: true, force: true });
  await build({
    absWorkingDir: root,
    entryPoints: Object.fromEntries(
      Object.entries(ENTRY_POINTS).filter(([, path]) => existsSync(join(root, path))),
    ),
    outdir: 'dist',
    bundle: true,
    splitting: true,
    format: 'esm',
    target: 'es2022',
    minify: true,
    sourcemap: 'linked',
    external: ['node:*'],
    logLevel: 'warning',
  });
  copyFileSync(join(root, 'wasm/prebuilt/tensorferry.wasm'), join(root, 'dist/tensorferry.wasm'));
  if (types) run(process.execPath, ['node_modules/typescript/bin/tsc']);
}
