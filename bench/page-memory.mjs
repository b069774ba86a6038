// Watches the memory of the benchmark's own pages. It needs Linux.
import { readdirSync, readFileSync } from 'node:fs';

function procFile(pid, name) {
  try {
    return readFileSync(`/proc/${pid}/${name}`, 'utf8');
  } catch {
    return ''; // The process has ended.
  }
}

function isOurs(pid) {
  const parent = Number(/PPid:\s*(\d+)/.exec(procFile(pid, 'status'))?.[1]);
  return parent === process.pid || (parent > 1 && isOurs(parent));
}

/** The pages' private memory, and what they share with the GPU and network processes. Not GPU buffers. */
function residentBytes(renderers) {
  const fields = renderers.flatMap((pid) => [
    ...procFile(pid, 'status').matchAll(/Rss(?:Anon|Shmem):\s*(\d+)/g),
  ]);
  return fields.reduce((sum, [, kibibytes]) => sum + kibibytes * 1024, 0);
}

/** The pages' bytes before `work` and at their peak during it, and its result. */
export async function watchPageMemory(work) {
  const renderers = readdirSync('/proc').filter(
    (pid) => procFile(pid, 'cmdline').includes('--type=renderer') && isOurs(pid),
  );
  const before = residentBytes(renderers);
  let peak = before;
  const timer = setInterval(() => (peak = Math.max(peak, residentBytes(renderers))), 25);
  const result = await work().finally(() => clearInterval(timer));
  return { result, before, peak };
}
