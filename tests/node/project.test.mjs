// Rules about the project's own files.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { test } from 'node:test';
import { listFiles, root } from '../../scripts/run.mjs';

const read = (path) => readFileSync(posix.join(root, path), 'utf8');

/** The first cycle in a graph, as the nodes along it, or undefined. */
function findCycle(edgesOf) {
  const cleared = new Set();
  const visit = (node, path) => {
    if (path.includes(node)) return [...path.slice(path.indexOf(node)), node];
    if (cleared.has(node)) return undefined;
    for (const next of edgesOf.get(node) ?? []) {
      const cycle = visit(next, [...path, node]);
      if (cycle) return cycle;
    }
    cleared.add(node);
  };
  return [...edgesOf.keys()].map((node) => visit(node, [])).find(Boolean);
}

/** What a module imports from the project: values and types, statically or on demand. */
function importsOf(path) {
  const found = read(path).matchAll(/(?:\bfrom|\bimport\(?)\s*'(\.[^']+)\.js'/g);
  return Array.from(found, ([, target]) => `${posix.join(posix.dirname(path), target)}.ts`);
}

test('no module of js/ imports itself, however indirectly', () => {
  const imports = new Map(listFiles(['js'], /\.ts$/).map((path) => [path, importsOf(path)]));
  assert.equal(findCycle(imports)?.join(' → '), undefined);
  imports.get('js/errors.ts').push('js/index.ts');
  assert.ok(findCycle(imports), 'a cycle that was put in is found');
});

test('every test file declares a test, since the runner passes one that does not', () => {
  const files = listFiles(['tests/node', 'tests/browser', 'tests/package', 'tests/real'], /\.test\.mjs$/);
  assert.ok(files.includes('tests/node/project.test.mjs'));
  assert.deepEqual(
    files.filter((path) => !/^[^/*\n]*(?<![.\w])(\w*[tT]est|it)\(/m.test(read(path))),
    [],
  );
});
