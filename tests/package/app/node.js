// node node.js <model> [gpu]
import { inspected, onCpu, onGpu } from './check.js';

const [source, withGpu] = process.argv.slice(2);
const result = { cpu: await onCpu(source), inspect: await inspected(source) };
if (withGpu) {
  // Dawn shuts down when this object is collected, and keeps the process alive until then.
  globalThis.gpu = (await import('webgpu')).create([]);
  result.gpu = await onGpu(source, globalThis.gpu);
}
process.stdout.write(JSON.stringify(result), () => withGpu && process.exit());
