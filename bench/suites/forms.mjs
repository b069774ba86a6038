// Quantizing while loading, and the affine form.
import { execFileSync } from 'node:child_process';
import { root } from '../../scripts/run.mjs';
import { ensureReferencePython } from '../../tests/real/models.mjs';
import { readFixture } from '../../tests/support/fixtures.mjs';
import { startModelHost, TOKEN } from '../../tests/support/model-host.mjs';
import { safetensorsFile } from '../../tests/support/writers.mjs';
import { HUB_LINKS } from '../links.mjs';
import { transformer } from '../models.mjs';
import { ratio, table } from '../report.mjs';
import { tiled } from '../timing.mjs';
import { speed } from './decode.mjs';

/** About 280 MB of realistic BF16 values. */
function bfloat16Model() {
  const file = safetensorsFile({ tensors: transformer(12, () => 'BF16') });
  const bytes = file.bytes();
  const fixture = readFixture('types/BF16.bin');
  bytes.set(tiled(fixture.subarray(0, fixture.length / 2), file.size - file.headerSize), file.headerSize);
  return bytes;
}

export default async function ({ call }) {
  const native = JSON.parse(
    execFileSync(ensureReferencePython(), [`${root}/tests/real/native_speed.py`, 'quantize']),
  );
  const quantizers = [];
  for (const [dtype, reference] of Object.entries(native)) {
    const { floats, bf16 } = await call('forms', 'quantize', dtype.toLowerCase());
    quantizers.push([dtype, speed(floats), reference, ratio(speed(floats), reference), speed(bf16)]);
  }
  table(
    'Quantizing 16 Mi values (million values a second)',
    ['Type', '`encodeTensor`', 'Native ggml', 'Ratio', 'From BF16 bytes'],
    quantizers,
  );

  const transcoders = [];
  for (const dtype of ['Q4_0', 'Q4_K', 'Q6_K', 'W4A16', 'GPTQ']) {
    const { affine, raw, f16 } = await call('forms', 'transcode', dtype);
    transcoders.push([dtype, speed(affine), speed(raw), speed(f16)]);
  }
  table(
    '16 Mi values in hand, to the GPU (million values a second)',
    ['Type', '`affine`', '`raw`', '`f16`'],
    transcoders,
  );

  const files = { '/model.safetensors': bfloat16Model() };
  const loads = [];
  for (const [name, link] of Object.entries(HUB_LINKS)) {
    const host = await startModelHost({ files, ...link });
    const load = (output) =>
      call('links', 'load', host.url('/model.safetensors'), { headers: TOKEN }, { output });
    const [raw, quantized] = [await load('raw'), await load('q8_0')];
    await host.close();
    loads.push([name, raw, quantized, ratio(quantized, raw)]);
  }
  const size = Math.round(files['/model.safetensors'].length / 1e6);
  table(`${size} MB of BF16 from a host like the Hub (ms)`, ['Link', '`raw`', '`q8_0`', 'Time taken'], loads);
}
