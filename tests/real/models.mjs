// Provides the real models, and the Python environment that prepares them.
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fail, root, run } from '../../scripts/run.mjs';
import { cacheFolder, findConda } from '../../scripts/toolchain.mjs';

/** The path of a Python with what environment.yml lists, which is installed if need be. */
export function ensureReferencePython() {
  const prefix = join(cacheFolder, 'real');
  const completeMark = join(prefix, '.complete');
  const wanted = readFileSync(join(root, 'tests/real/environment.yml'), 'utf8');
  if (!existsSync(completeMark) || readFileSync(completeMark, 'utf8') !== wanted) {
    const conda =
      findConda() ??
      fail('The reference tools come from conda-forge. Install micromamba and run this again.');
    console.log(`Installing the reference tools in ${prefix}`);
    rmSync(prefix, { recursive: true, force: true });
    run(conda, ['env', 'create', '-y', '-q', '-p', prefix, '-f', 'tests/real/environment.yml']);
    writeFileSync(completeMark, wanted);
  }
  return join(prefix, 'bin/python');
}

/** The folder that prepare.py fills. The first call downloads about 900 MB from Hugging Face. */
export function ensureRealModels() {
  const folder = join(cacheFolder, 'real-models');
  // prepare.py writes this file last.
  if (!existsSync(join(folder, 'expected.json')))
    run(ensureReferencePython(), ['tests/real/prepare.py', folder]);
  return folder;
}
