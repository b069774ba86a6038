import { gguf } from '../../build/bench/peers.js';
import { memoryStats, openModel } from '../../dist/index.js';
import { ggufMetadata } from '../node_modules/hyllama/src/hyllama.js';
import { race } from '../timing.mjs';

/** Every parser starts from bytes in memory. */
export async function parsers(url) {
  const bytes = await (await fetch(url)).arrayBuffer();
  const fromMemory = async (_url, { headers }) => {
    const [start, last] = headers.Range.match(/\d+/g).map(Number);
    return new Response(new Uint8Array(bytes).subarray(start, last + 1));
  };
  const contenders = {
    ours: () => openModel(bytes),
    withTokens: async () => (await openModel(bytes)).metadata.get('tokenizer.ggml.tokens').length,
    hyllama: () => ggufMetadata(bytes),
    huggingFace: () => gguf(url, { fetch: fromMemory }),
  };
  return race(contenders, 11);
}

/** The longest that the page is kept from its other tasks while a model opens, beside the whole time. */
export async function longestTask(url) {
  globalThis.gc();
  const { port1, port2 } = new MessageChannel();
  const start = performance.now();
  let last = start;
  let longest = 0;
  const tick = () => {
    longest = Math.max(longest, performance.now() - last);
    last = performance.now();
  };
  port1.onmessage = () => port2.postMessage(tick());
  port2.postMessage(0);
  (await openModel(url)).close();
  tick();
  port1.close();
  return { longest, whole: last - start };
}

export const open = (url) => race({ ours: async () => (await openModel(url)).close() }, 3);

export async function streamAll(url) {
  const start = performance.now();
  const model = await openModel(url);
  const opened = performance.now() - start;
  let count = 0;
  let scriptBytes = 0;
  for await (const _ of model.streamToCPU()) {
    if (count++ % 50_000 === 0) scriptBytes = Math.max(scriptBytes, performance.memory.usedJSHeapSize);
  }
  model.close();
  const streamed = performance.now() - start - opened;
  return { count, opened, streamed, wasmBytes: memoryStats().heapBytes, scriptBytes };
}
