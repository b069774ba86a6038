// Builds the viewer as static files in build/viewer, which any web server can serve from any folder.
import { cpSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { installPackages, root } from './run.mjs';

const ASSETS = [
  'examples/viewer/index.html',
  'examples/viewer/icon.svg',
  'examples/viewer/sample.gguf',
  'dist/tensorferry.wasm',
];

/** Bundles the viewer with the package in dist/, which it imports by name as any user would. */
export async function buildViewer(folder) {
  const { build } = await import('esbuild');
  rmSync(folder, { recursive: true, force: true });
  await build({
    absWorkingDir: root,
    entryPoints: ['examples/viewer/main.ts', 'examples/viewer/style.css'],
    outdir: folder,
    // The viewer's tsconfig.json maps the package to its sources, for type checking only.
    tsconfigRaw: {},
    bundle: true,
    splitting: true,
    format: 'esm',
    target: 'es2022',
    minify: true,
    sourcemap: 'linked',
    logLevel: 'warning',
  });
  for (const asset of ASSETS) cpSync(join(root, asset), join(folder, basename(asset)));
}

/** Builds the package from the prebuilt module and then the viewer, on a clone with nothing installed. */
export async function buildFromClone(folder) {
  installPackages();
  const { bundle } = await import('./bundle.mjs');
  await bundle({ types: false });
  await buildViewer(folder);
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  await buildFromClone(join(root, 'build/viewer'));
  console.log('The viewer is in build/viewer.');
}
