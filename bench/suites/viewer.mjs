// Whether the viewer stays responsive while its overview reads a whole model.
import { ensureRealModels } from '../../tests/real/models.mjs';
import { button, launchViewer, tab } from '../../tests/support/viewer.mjs';
import { many } from '../models.mjs';
import { table } from '../report.mjs';

/** Starts the overview, and gives the milliseconds that it took and the gaps between the frames drawn meanwhile. */
function watchScan(start) {
  const times = [performance.now()];
  start.click();
  return new Promise((resolve) => {
    requestAnimationFrame(function onFrame() {
      times.push(performance.now());
      if (document.querySelector('.scan progress')) return requestAnimationFrame(onFrame);
      const gaps = times.slice(1).map((time, at) => time - times[at]);
      resolve({ total: times.at(-1) - times[0], gaps: gaps.sort((a, b) => a - b) });
    });
  });
}

export default async function ({ server }) {
  const path = `${ensureRealModels()}/gpt2-Q4_K_M.gguf`;
  server.files['/gpt2.gguf'] = { path };
  server.files['/many.gguf'] = many(20_000, 'F32', [2, 256]);
  const url = server.url('/gpt2.gguf');
  const cases = [
    ['GPT-2 Q4_K_M, by URL', { url }],
    ['The same, from a file', {}, path],
    ['The same, by URL, against itself', { url, compare: url }],
    ['20,000 tensors of 2 KB, by URL', { url: server.url('/many.gguf') }],
  ];
  const viewer = await launchViewer();
  const rows = [];
  try {
    for (const [label, query, file] of cases) {
      const page = await viewer.context.newPage();
      await page.goto(viewer.address({ ...query, tab: 'overview' }));
      if (file) {
        await page.locator('#files').setInputFiles(file);
        await page.getByRole('heading', { name: 'gpt2' }).waitFor();
        await tab(page, 'Overview');
      }
      await button(page, 'Load to').waitFor();
      const { total, gaps } = await button(page, query.compare ? /^Compare \d/ : 'Scan').evaluate(watchScan);
      rows.push([label, total, gaps[gaps.length >> 1], gaps.at(-1)]);
      await page.close();
    }
  } finally {
    await viewer.close();
  }
  table('The viewer’s overview (ms)', ['Model', 'Whole scan', 'Median frame', 'Longest frame'], rows);
}
