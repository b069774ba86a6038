// npm run bench [-- suite[:pattern] ...]. Prints Markdown tables; docs/performance.md gives the method.
// In suites that take long, a pattern keeps only the rows whose names match it.
import { readdirSync } from 'node:fs';
import { cpus } from 'node:os';
import { basename, join } from 'node:path';
import { fail, installPackages, root, run } from '../scripts/run.mjs';

const SUITES = readdirSync(join(root, 'bench/suites')).map((file) => basename(file, '.mjs'));
const chosen = (process.argv.length > 2 ? process.argv.slice(2) : SUITES).map((text) => text.split(/:(.*)/));
if (!chosen.every(([name]) => SUITES.includes(name))) fail(`Suites: ${SUITES.join(', ')}`);

installPackages();
run('npm', ['install', '--silent'], { cwd: join(root, 'bench') });
await (await import('../scripts/bundle.mjs')).bundle({ types: false });
process.env.CHROMIUM = await (await import('../scripts/toolchain.mjs')).ensureChromium();
const { bundlePeers, openSession } = await import('./session.mjs');
await bundlePeers();

console.log(`${cpus().length} cores of ${cpus()[0].model}, Node ${process.version}`);
for (const [index, [name, pattern]] of chosen.entries()) {
  const session = await openSession(pattern);
  if (!index) console.log(await session.call('device', 'describe'));
  try {
    await (await import(`./suites/${name}.mjs`)).default(session);
  } finally {
    await session.close();
  }
}
