// The declarations, as a project that has installed the package sees them.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { cpSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import { API, SymbolFlags } from 'typescript/sync';
import { root } from '../../scripts/run.mjs';

const project = realpathSync(mkdtempSync(join(tmpdir(), 'tensorferry-types-')));
const installed = join(project, 'node_modules/tensorferry');
const config = join(project, 'tsconfig.json');

function tsc(...args) {
  const command = [join(root, 'node_modules/typescript/bin/tsc'), ...args];
  const { status, stdout, stderr } = spawnSync(process.execPath, command, { encoding: 'utf8' });
  assert.equal(status, 0, stdout + stderr);
}

before(() => {
  tsc('-p', root, '--outDir', join(installed, 'dist/types'));
  cpSync(join(root, 'package.json'), join(installed, 'package.json'));
  cpSync(join(root, 'tests/types'), project, { recursive: true });
  const compilerOptions = { strict: true, noEmit: true, target: 'es2022', module: 'preserve', types: [] };
  writeFileSync(config, JSON.stringify({ compilerOptions }));
});
after(() => rmSync(project, { recursive: true, force: true }));

test('return types follow the options, and mistakes do not compile', () => tsc('-p', config));

test('every export has a doc comment', (t) => {
  const api = new API({ cwd: project });
  t.after(() => api.close());
  const { program, checker } = api.createSnapshot({ openProjects: [config] }).getConfiguredProject(config);
  const undocumented = ['index.d.ts', 'inspect/index.d.ts'].flatMap((entry) => {
    const file = program.getSourceFile(join(installed, 'dist/types', entry));
    const exports = checker.getExportsOfModule(checker.getSymbolAtLocation(file));
    assert.ok(exports.length > 0);
    return exports
      .map((symbol) => (symbol.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol))
      .filter((symbol) => !checker.getDocumentationCommentOfSymbol(symbol))
      .map((symbol) => symbol.name);
  });
  assert.deepEqual(undocumented, []);
});
