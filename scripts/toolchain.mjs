// Finds or installs the pinned C++ toolchain and Chromium.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { fail, run, versionOf } from './run.mjs';

// Later releases replace the built-in webgpu.h bindings, on whose object tables wasm/shim/host.js relies.
const EMSCRIPTEN = '4.0.9';
const BINARYEN = '123.0.0';
const BUILD_PACKAGES = [
  'clangxx=21.1.8',
  'compiler-rt=21.1.8',
  'clang-tools=21.1.8',
  'cmake',
  'ninja',
  'doctest=2.5.2',
  'rapidjson=1.1.0.post20250205',
];

export const cacheFolder = process.env.TENSORFERRY_CACHE ?? join(homedir(), '.cache', 'tensorferry');

/** The conda client on PATH, if any. */
export const findConda = () => ['micromamba', 'mamba', 'conda'].find((command) => versionOf(command));

/** conda-forge pairs this Emscripten with a binaryen too old to link at -O3; npm has the matching one. */
function installBinaryen(prefix) {
  const folder = join(prefix, 'binaryen');
  mkdirSync(join(folder, 'bin'), { recursive: true });
  run('npm', ['install', '--prefix', folder, '--no-save', `binaryen@${BINARYEN}`]);
  for (const tool of ['wasm-opt', 'wasm-metadce']) {
    symlinkSync(join(folder, 'node_modules/binaryen/bin', tool), join(folder, 'bin', tool));
  }
  symlinkSync(join(prefix, 'bin/wasm-emscripten-finalize'), join(folder, 'bin/wasm-emscripten-finalize'));
}

/** Environment variables under which emcc, cmake, clang++ and the linters are the pinned ones. */
export function toolchainEnvironment() {
  const hasEmcc = versionOf('emcc')?.includes(` ${EMSCRIPTEN} `);
  const packages = hasEmcc ? BUILD_PACKAGES : [`emscripten=${EMSCRIPTEN}`, ...BUILD_PACKAGES];
  const pins = createHash('sha256').update(`${packages},${BINARYEN}`).digest('hex').slice(0, 8);
  const prefix = join(cacheFolder, `toolchain-${pins}`);
  const completeMark = join(prefix, '.complete');

  if (!existsSync(completeMark)) {
    const conda = findConda();
    if (!conda && hasEmcc) return process.env;
    if (!conda) {
      fail(`Building needs Emscripten ${EMSCRIPTEN}. Install micromamba and run this again:
  "\${SHELL}" <(curl -L micro.mamba.pm/install.sh)
Or, with emsdk, and with CMake, Ninja, Clang, doctest and RapidJSON from your system's packages:
  emsdk install ${EMSCRIPTEN} && emsdk activate ${EMSCRIPTEN} && source emsdk_env.sh`);
    }
    console.log(`Installing the toolchain in ${prefix}`);
    rmSync(prefix, { recursive: true, force: true });
    run(conda, ['create', '-y', '-q', '-p', prefix, '--override-channels', '-c', 'conda-forge', ...packages]);
    if (!hasEmcc) installBinaryen(prefix);
    writeFileSync(completeMark, '');
  }
  return {
    ...process.env,
    PATH: join(prefix, 'bin') + delimiter + process.env.PATH,
    TENSORFERRY_INCLUDE: join(prefix, 'include'),
    ...(hasEmcc ? {} : { EM_BINARYEN_ROOT: join(prefix, 'binaryen') }),
  };
}

/** The path or name of a Chromium, which is installed if there is none. */
export async function ensureChromium() {
  const candidates = [process.env.CHROMIUM, 'chromium', 'chromium-browser', 'google-chrome'];
  const found = candidates.find((command) => command && versionOf(command));
  if (found) return found;
  if (process.getuid?.() === 0 && existsSync('/etc/debian_version') && !existsSync('/etc/lsb-release')) {
    run('apt-get', ['update', '-qq']);
    run('apt-get', ['install', '-y', '-qq', '--no-install-recommends', 'chromium']);
    return 'chromium';
  }
  run(process.execPath, ['node_modules/playwright-core/cli.js', 'install', '--no-shell', 'chromium']);
  return (await import('playwright-core')).chromium.executablePath();
}
