// Compiles the C++, with the pinned toolchain.
import { copyFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { root, run } from './run.mjs';
import { sourceStamp, stampPath } from './stamp.mjs';
import { toolchainEnvironment } from './toolchain.mjs';

function cmake(folder, definitions, wrapper = []) {
  const env = toolchainEnvironment();
  const [command, ...args] = [...wrapper, 'cmake', '-B', folder, '-G', 'Ninja', '--log-level=WARNING'];
  run(command, [...args, ...definitions], { env });
  run('cmake', ['--build', folder, '-j', `${availableParallelism()}`], { env });
}

/** Builds the module into wasm/prebuilt. A quick build is larger, and gets no valid stamp. */
export function compileWasm({ quick = false } = {}) {
  cmake('build/wasm', [`-DTENSORFERRY_QUICK_LINK=${quick}`], ['emcmake']);
  mkdirSync(join(root, 'wasm/prebuilt'), { recursive: true });
  for (const file of ['tensorferry.js', 'tensorferry.wasm', 'tensorferry.d.ts']) {
    copyFileSync(join(root, 'build/wasm', file), join(root, 'wasm/prebuilt', file));
  }
  writeFileSync(stampPath, quick ? 'quick build\n' : sourceStamp());
}

export function compileTests() {
  cmake('build/native', ['-DCMAKE_CXX_COMPILER=clang++', '-DTENSORFERRY_TESTS=ON']);
}

export function compileFuzzers() {
  cmake('build/fuzz', ['-DCMAKE_CXX_COMPILER=clang++', '-DTENSORFERRY_FUZZ=ON']);
}

/** Installs the native library, and builds the example against the installed copy, as a user would. */
export function compileNativeExample() {
  const prefix = join(root, 'build/installed');
  cmake('build/library', ['-DCMAKE_CXX_COMPILER=clang++']);
  run('cmake', ['--install', 'build/library', '--prefix', prefix], { env: toolchainEnvironment() });
  cmake('build/example', [
    '-S',
    'examples/native',
    '-DCMAKE_CXX_COMPILER=clang++',
    `-DCMAKE_PREFIX_PATH=${prefix}`,
  ]);
}
