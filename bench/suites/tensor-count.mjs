// Memory at the limit of 2 million tensors.
import { ggufFile } from '../../tests/support/writers.mjs';
import { table } from '../report.mjs';

export default async function ({ server, call }) {
  const tensors = Array.from({ length: 2_000_000 }, (_, i) => ({
    name: `blk.${i >> 10}.ffn_up.${i & 1023}.weight`,
    dtype: 'F32',
    shape: [8],
  }));
  server.files['/most.gguf'] = ggufFile({ tensors }).bytes();
  const { count, opened, streamed, wasmBytes, scriptBytes } = await call(
    'headers',
    'streamAll',
    server.url('/most.gguf'),
  );
  table(
    'Streaming the most tensors that a model may have, to the CPU',
    ['Tensors', 'Open (ms)', 'Stream (ms)', 'Wasm heap (MiB)', 'Peak JavaScript heap (MiB)'],
    [[count, opened, streamed, wasmBytes / 2 ** 20, scriptBytes / 2 ** 20]],
  );
}
