// The installed package in the oldest and the newest Node.
import assert from 'node:assert/strict';
import { cpSync, existsSync, mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { test } from 'node:test';
import { root } from '../../scripts/run.mjs';
import { cacheFolder, findConda } from '../../scripts/toolchain.mjs';
import { app, expected, fixture, folder, output, startHost, tarball } from './setting.mjs';

// Debian's Chromium brings a Vulkan loader and a software driver. Without it, Dawn uses the machine's GPU.
const SOFTWARE_GPU = {
  LD_LIBRARY_PATH: '/usr/lib/chromium',
  VK_ICD_FILENAMES: '/usr/lib/chromium/vk_swiftshader_icd.json',
};

async function nodeOf(major) {
  if (process.versions.node.startsWith(`${major}.`)) return process.execPath;
  const prefix = join(cacheFolder, `node-${major}`);
  const node = join(prefix, 'bin/node');
  if (existsSync(node)) return node;
  const conda = findConda() ?? assert.fail(`Install micromamba, which provides Node ${major}.`);
  await output(conda, [
    'create',
    '-y',
    '-p',
    prefix,
    '--override-channels',
    '-c',
    'conda-forge',
    `nodejs=${major}`,
  ]);
  return node;
}

/** A project that has installed nothing but `spec`. */
async function installAlone(name, spec, env) {
  const cwd = join(folder, name);
  rmSync(cwd, { recursive: true, force: true });
  for (const file of ['check.js', 'node.js']) cpSync(join(app, file), join(cwd, file));
  await output('npm', ['init', '--yes', '--init-type=module'], { cwd });
  await output('npm', ['install', '--no-audit', '--prefer-offline', spec], { cwd, env });
  return cwd;
}

async function check(node, args, options) {
  return JSON.parse(await output(node, ['node.js', ...args], options));
}

for (const major of [20, 26]) {
  test(`Node ${major}: a path, a URL and the command, with no other package`, async (t) => {
    const node = await nodeOf(major);
    const cwd = await installAlone(`node-${major}`, tarball);
    for (const source of [fixture.path, (await startHost(t)).server.url('/model.gguf')]) {
      assert.deepEqual(await check(node, [source], { cwd }), expected(['cpu', 'inspect']));
    }
    const alone =
      "import { tensorLayout } from 'tensorferry/inspect'; console.log(tensorLayout({ shape: [2, 3] }).width)";
    assert.equal(await output(node, ['--input-type=module', '-e', alone], { cwd }), '3\n');

    const env = { PATH: dirname(node) + delimiter + process.env.PATH };
    const listing = await output('node_modules/.bin/tensorferry', ['inspect', fixture.path], { cwd, env });
    for (const name of Object.keys(fixture.tensors)) assert.ok(listing.includes(name), name);
  });

  test(`Node ${major}: the GPU through npm's webgpu`, async () => {
    const env = existsSync(SOFTWARE_GPU.VK_ICD_FILENAMES) ? SOFTWARE_GPU : {};
    const result = await check(await nodeOf(major), [fixture.path, 'gpu'], { env });
    assert.deepEqual(result, expected(['cpu', 'inspect', 'gpu']));
  });
}

test('installs from a git URL with no compiler on PATH', async () => {
  const repository = join(folder, 'repository');
  const tools = join(folder, 'tools');
  for (const path of [repository, tools]) rmSync(path, { recursive: true, force: true });

  const files = await output('git', ['ls-files', '-z'], {
    cwd: root,
  });
  for (const file of [...files.split('\0').filter(Boolean), 'wasm/prebuilt']) {
    if (existsSync(join(root, file))) cpSync(join(root, file), join(repository, file), { recursive: true });
  }
  const identity = ['-c', 'user.name=test', '-c', 'user.email=test@localhost'];
  for (const args of [['init'], ['add', '.'], [...identity, 'commit', '--no-gpg-sign', '-m', 'Copy']]) {
    await output('git', args, { cwd: repository });
  }

  mkdirSync(tools);
  symlinkSync(process.execPath, join(tools, 'node'));
  for (const tool of ['npm', 'git', 'sh', 'basename', 'sed', 'uname']) {
    symlinkSync((await output('sh', ['-c', `command -v ${tool}`])).trim(), join(tools, tool));
  }
  const cwd = await installAlone('from-git', `git+file://${repository}`, { PATH: tools });
  assert.deepEqual(await check(process.execPath, [fixture.path], { cwd }), expected(['cpu', 'inspect']));
  assert.ok(existsSync(join(cwd, 'node_modules/tensorferry/dist/types/index.d.ts')));
});
