// How much a page's memory grows while it loads, on the simulated links and over loopback.
import { startModelHost, TOKEN } from '../../tests/support/model-host.mjs';
import { HUB_LINKS } from '../links.mjs';
import { cheaply, many } from '../models.mjs';
import { watchPageMemory } from '../page-memory.mjs';
import { table } from '../report.mjs';
import { openSession } from '../session.mjs';

const [NEAR, FAR] = Object.keys(HUB_LINKS);
const LINKS = { ...HUB_LINKS, loopback: {} };
const tensors = (count, rows) => many(count, 'Q4_K', [rows, 14336]);
/** The model, the way to load it, the links, and the consumer's pauses. */
const CASES = {
  '4.6 GB': [tensors(140, 4096), 'stream', [FAR, 'loopback']],
  'A consumer that stalls for 4 s': [tensors(20, 4096), 'stream', [NEAR, FAR, 'loopback'], [4000, 0]],
  'A consumer at 55 MB/s': [tensors(80, 1024), 'stream', [NEAR], [150]],
  '128 calls at once, 1 GB': [tensors(128, 1024), 'allAtOnce', [NEAR, FAR, 'loopback']],
};

/** In a browser of its own, since a page does not give back all the memory that it has once used. */
async function measure(file, way, link, pauses) {
  const host = await startModelHost({ files: { '/model': cheaply(file), '/tiny': tensors(1, 1) } });
  const { call, close } = await openSession();
  try {
    await call('growth', 'stream', host.url('/tiny'), { headers: TOKEN });
    await call('growth', 'collect');
    host.reset(link);
    const start = performance.now();
    const load = () => call('growth', way, host.url('/model'), { headers: TOKEN }, pauses ?? [0]);
    const { before, peak } = await watchPageMemory(load);
    return [
      (peak - before) / 2 ** 20,
      performance.now() - start,
      host.cdn.log.length,
      host.cdn.bytesSent / file.size,
    ];
  } finally {
    await Promise.all([close(), host.close()]);
  }
}

export default async function ({ wants }) {
  const rows = [];
  for (const [what, [file, way, links, pauses]] of Object.entries(CASES)) {
    for (const link of links) {
      if (wants(`${what}; ${link}`))
        rows.push([`${what}; ${link}`, ...(await measure(file, way, LINKS[link], pauses))]);
    }
  }
  table(
    "The page's peak memory growth",
    ['Case', 'MiB', 'ms', 'Requests', 'Bytes sent for each in the file'],
    rows,
  );
}
