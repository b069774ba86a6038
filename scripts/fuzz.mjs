// node scripts/fuzz.mjs [--seconds 600] [gguf] [safetensors] [index] [manifest] [listing] [request]
// Runs libFuzzer targets under ASan and UBSan, seeded with the fixtures. Corpora and findings stay in build/fuzz.
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { fixturePath, modelNames } from '../tests/support/fixtures.mjs';
import { compileFuzzers } from './compile.mjs';
import { fail, root, run } from './run.mjs';
import { toolchainEnvironment } from './toolchain.mjs';

const SEPARATOR = Buffer.from('|NEXT|');

const headerEnd = (file) => 8 + Number(file.readBigUInt64LE());
const header = (file) => file.subarray(8, headerEnd(file));
const compact = (json) => Buffer.from(JSON.stringify(JSON.parse(json ?? '{}')));

/** Each target's seeds from a fixture's files, as the parts that the target describes. */
const seeds = {
  gguf: (files) => (files('.gguf').length ? [files('.gguf')] : []),
  safetensors: (files) =>
    files('.safetensors').map((file) => [
      header(file),
      file.subarray(headerEnd(file), headerEnd(file) + 2048),
      compact(files('config.json')[0]),
    ]),
  index: (files) =>
    files('.index.json').map((index) => [compact(index), ...files('.safetensors').map(header)]),
  listing: (files, names) =>
    ['', 'fp16', 'b'].map((variant) =>
      [
        variant,
        compact(files('.index.json')[0]),
        [...names, ...names.map((name) => `b/${name.replace('.', '.fp16.')}`), 'Q8_0/m-Q8_0.gguf'].join('\n'),
      ].map((part) => Buffer.from(part)),
    ),
  manifest: (files) =>
    files('manifest.json').flatMap((text) => {
      const { tensors, ...manifest } = JSON.parse(text);
      const sourceTransform = {
        kind: 'litert_rowwise_dequant',
        scaleSource: { shard: 0, offset: 8, size: 8 },
      };
      const perRow = { dtype: 'F16', shape: [2, 4], shard: 0, offset: 0, size: 8, sourceTransform };
      const external = { ...manifest, tensorsFile: 'tensors.json', weightsRef: { artifactRoot: 'weights' } };
      const parts = (...values) => values.map((value) => Buffer.from(JSON.stringify(value)));
      return [[compact(text)], parts(external, tensors), parts(external, { perRow })];
    }),
};

const allTargets = [...Object.keys(seeds), 'request'];

function writeRequestSeeds(corpus) {
  const requests = readFileSync(join(root, 'tests/fuzz/requests.jsonl'), 'utf8').trimEnd().split('\n');
  for (const [i, request] of requests.entries()) writeFileSync(join(corpus, `${i}`), request);
}

function writeSeeds(target, corpus) {
  mkdirSync(corpus, { recursive: true });
  if (target === 'request') return writeRequestSeeds(corpus);
  for (const model of modelNames) {
    const folder = fixturePath(`models/${model}`);
    const files = (ending) =>
      readdirSync(folder)
        .filter((name) => name.endsWith(ending))
        .sort()
        .map((name) => readFileSync(join(folder, name)));
    for (const [i, parts] of seeds[target](files, readdirSync(folder)).entries()) {
      writeFileSync(
        join(corpus, `${model}-${i}`),
        Buffer.concat(parts.flatMap((part) => [SEPARATOR, part]).slice(1)),
      );
    }
  }
}

const { values, positionals } = parseArgs({
  options: { seconds: { type: 'string', default: '600' } },
  allowPositionals: true,
});
const targets = positionals.length ? positionals : allTargets;
if (!targets.every((target) => allTargets.includes(target))) fail(`Targets: ${allTargets.join(', ')}`);

compileFuzzers();
for (const target of targets) {
  const corpus = join(root, 'build/fuzz/corpus', target);
  if (!existsSync(corpus)) writeSeeds(target, corpus);
  const flags = [`-max_total_time=${values.seconds}`, '-timeout=20', '-print_final_stats=1', '-verbosity=0'];
  run(join(root, `build/fuzz/fuzz_${target}`), [corpus, `-artifact_prefix=${corpus}-`, ...flags], {
    env: toolchainEnvironment(),
  });
}
