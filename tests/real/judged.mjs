import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { run } from '../../scripts/run.mjs';
import { ensureRealModels, ensureReferencePython } from './models.mjs';

/** The folder of real models, with what judge.py adds: GPT-2 as F32, and NumPy's figures. */
export function ensureJudgedModels() {
  const folder = ensureRealModels();
  if (!existsSync(join(folder, 'judged.json'))) run(ensureReferencePython(), ['tests/real/judge.py', folder]);
  return folder;
}
