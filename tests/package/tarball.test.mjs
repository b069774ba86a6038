// What the tarball holds, and how tools read it.
import assert from 'node:assert/strict';
import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { root } from '../../scripts/run.mjs';
import { app, output, tarball } from './setting.mjs';

const installed = join(app, 'node_modules/tensorferry');

test('publint finds nothing', async () => {
  await output('node_modules/.bin/publint', ['run', tarball, '--strict']);
});

test('the types resolve as the code does', async () => {
  const flags = [
    '--profile',
    'esm-only',
    '--no-definitely-typed',
    '--exclude-entrypoints',
    'tensorferry.wasm',
  ];
  await output('node_modules/.bin/attw', [tarball, ...flags]);
});

test('no file holds a path of the machine that built it', () => {
  const files = readdirSync(installed, { recursive: true, withFileTypes: true }).filter((file) =>
    file.isFile(),
  );
  assert.ok(files.some(({ name }) => name.endsWith('.map')));
  for (const { name, parentPath } of files) {
    const content = readFileSync(join(parentPath, name), 'latin1');
    for (const path of [root, join(homedir(), '.cache')])
      assert.ok(!content.includes(path), `${name} holds ${path}`);
    if (!name.endsWith('.map')) continue;
    for (const source of JSON.parse(content).sources)
      assert.match(source, /^(\.\.\/|bundled:)(js|wasm|node_modules)\//);
  }
});

const SETUPS = {
  'a page, with @webgpu/types': ['--lib', 'es2022,dom', '--types', '@webgpu/types', 'types/gpu-types.ts'],
  'a page, without WebGPU types': ['--lib', 'es2022,dom'],
  'a worker': ['--lib', 'es2022,webworker'],
  'Node, without the DOM': ['--lib', 'es2022', '--types', 'node', '--module', 'nodenext'],
};

for (const compiler of ['typescript5.2', 'typescript5.9']) {
  for (const [title, flags] of Object.entries(SETUPS)) {
    test(`${compiler} checks a consumer in ${title}`, async () => {
      cpSync(join(root, 'tests/types'), join(app, 'types'), { recursive: true });
      const modules = flags.includes('node') ? [] : ['--module', 'esnext', '--moduleResolution', 'bundler'];
      const strict = [
        '--noEmit',
        '--strict',
        '--target',
        'es2022',
        '--skipDefaultLibCheck',
        '--types',
        'tensorferry',
      ];
      const tsc = `node_modules/${compiler}/bin/tsc`;
      await output(process.execPath, [tsc, ...strict, ...modules, ...flags, 'types/consumer.ts']);
    });
  }
}
