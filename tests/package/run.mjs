// node tests/package/run.mjs [suite]...   A suite is the name of a test file here, such as `tarball`; all by default.
// Packs the package, installs it in a copy of app/ outside the checkout, and tests it there as a user would.
import { cpSync, mkdtempSync, readdirSync, realpathSync, renameSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { listFiles, root, run } from '../../scripts/run.mjs';
import { ensureChromium } from '../../scripts/toolchain.mjs';

const named = process.argv.slice(2).map((suite) => `tests/package/${suite}.test.mjs`);
const files = named.length ? named : listFiles(['tests/package'], /\.test\.mjs$/);
const folder = realpathSync(mkdtempSync(join(tmpdir(), 'tensorferry-package-')));
process.on('exit', () => rmSync(folder, { recursive: true, force: true }));
process.on('SIGINT', () => process.exit(130));

run('npm', ['pack', '--loglevel=warn', '--pack-destination', folder]);
const tarball = join(folder, 'tensorferry.tgz');
renameSync(join(folder, readdirSync(folder)[0]), tarball);

const app = join(folder, 'app');
cpSync(join(root, 'tests/package/app'), app, { recursive: true });
run('npm', ['install', '--prefer-offline', '--no-audit', '--no-fund', '--ignore-scripts', tarball], {
  cwd: app,
});

const env = { ...process.env, CHROMIUM: await ensureChromium(), TENSORFERRY_PACKAGE_TEST: folder };
run(process.execPath, ['--test', '--test-concurrency=1', '--test-reporter=spec', ...files], { env });
