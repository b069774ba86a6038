// Runs every linter on all code, or only the C++ linters on the files given. Needs `npm test` to have built.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { listFiles, root, run } from './run.mjs';
import { toolchainEnvironment } from './toolchain.mjs';

const env = toolchainEnvironment();
const chosen = process.argv.slice(2);
const cpp = chosen.length
  ? chosen
  : listFiles(['src', 'wasm', 'tests', 'examples', 'bench'], /^(?!.*node_modules).*\.(cpp|h)$/);

if (!chosen.length) {
  run(process.execPath, ['node_modules/@biomejs/biome/bin/biome', 'ci', '--error-on-warnings']);
  run(process.execPath, ['node_modules/typescript/bin/tsc', '--noEmit']);
  run(process.execPath, ['node_modules/typescript/bin/tsc', '--project', 'examples/viewer']);
}
run('clang-format', ['--dry-run', '--Werror', ...cpp], { env });

function tidy(files, flags) {
  if (!files.length) return;
  const common = [
    '-std=c++23',
    '-Isrc',
    '-isystem',
    `build/${existsSync(join(root, 'build/wasm')) ? 'wasm' : 'native'}/include`,
  ];
  const command = ['clang-tidy', '--quiet', '{}', '--', ...common, ...flags];
  const options = { env, input: files.join('\n'), stdio: ['pipe', 'inherit', 'inherit'] };
  run('xargs', ['-P', `${availableParallelism()}`, '-I', '{}', ...command], options);
}

const sources = cpp.filter((path) => path.endsWith('.cpp'));
const needsEmscripten = (path) => /^(wasm|src\/gpu)\//.test(path);
const emscriptenFlags = execFileSync('em++', ['--cflags'], { env, encoding: 'utf8' }).trim().split(' ');
tidy(sources.filter(needsEmscripten), [...emscriptenFlags, '-msimd128']);
tidy(
  sources.filter((path) => !needsEmscripten(path)),
  ['-march=native', '-DTENSORFERRY_TESTS_FOLDER="tests"'],
);
