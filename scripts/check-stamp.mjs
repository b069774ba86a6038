// Fails unless wasm/prebuilt was built from the sources beside it.
import { readFileSync } from 'node:fs';
import { fail } from './run.mjs';
import { sourceStamp, stampPath } from './stamp.mjs';

if (readFileSync(stampPath, 'utf8').trim() !== sourceStamp().trim()) {
  fail('wasm/prebuilt is stale. Run `npm run build` and commit the result.');
}
