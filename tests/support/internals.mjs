// Imports modules of js/ that the package does not export.
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

/** The exports of some modules, such as `source/origin`, as one. */
export async function importInternals(...modules) {
  const { outputFiles } = await build({
    stdin: {
      contents: modules.map((name) => `export * from './${name}.ts';`).join('\n'),
      resolveDir: fileURLToPath(new URL('../../js', import.meta.url)),
    },
    bundle: true,
    format: 'esm',
    platform: 'node',
    write: false,
  });
  const code = `${outputFiles[0].text}\n//# sourceURL=internals.mjs`;
  return import(`data:text/javascript;base64,${Buffer.from(code).toString('base64')}`);
}
