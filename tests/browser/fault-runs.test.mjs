// Seeded loads under cuts, stalls, error replies, redirects, outages, concurrent calls, aborts and closed pages.
// FAULT_RUNS sets how many, and FAULT_SEED the first.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { launchBrowser } from '../support/browser.mjs';
import { startModelHost, TOKEN } from '../support/model-host.mjs';
import {
  assertLoaded,
  callInPage,
  LOADS,
  loadInPage,
  MIB,
  servedBytes,
  servedFixture,
} from '../support/served-models.mjs';
import { seededBytes, until } from '../support/server.mjs';

const RUNS = Number(process.env.FAULT_RUNS ?? 100);
const FIRST_SEED = Number(process.env.FAULT_SEED ?? 1);
/** The module keeps its last answer and error, whose lengths vary. This allowance is for all runs together. */
const HEAP_SLACK = 512;

const large = servedBytes([[3 * MIB + 1], [77], [5 * MIB], [9999]]);
const models = [large, large, ...['ct-w4a16', 'gguf-split', 'fp8-block', 'manifest'].map(servedFixture)];
const host = await startModelHost({ files: Object.assign({}, ...models.map((model) => model.files)) });
const { cdn: server } = host;
const browser = await launchBrowser({ persistent: true });
after(() => Promise.all([browser.close(), host.close()]));

function dice(seed) {
  const bytes = seededBytes(1 << 14, seed);
  let at = 16;
  const below = (limit) => bytes.readUInt32LE((at++ * 4) % bytes.length) % limit;
  return { below, pick: (choices) => choices[below(choices.length)] };
}

function scenario(seed) {
  const { below, pick } = dice(seed);
  const ending = below(12) ? pick(['none', 'none', 'abort', 'abort', 'outage']) : 'closed page';
  const model = ending === 'closed page' ? large : pick(models);
  const span = model === large ? 5 * MIB : 6000;
  const base = pick([{}, {}, { cors: 'hide' }, { ranges: 'ignore' }]);
  const script = Array.from({ length: 6 }, () => {
    const at = below(span);
    const faults = [
      { cutAfter: at },
      { endAfter: at },
      { stallAfter: at },
      { reset: true },
      { status: pick([429, 503]) },
    ];
    return below(3) ? {} : pick(faults);
  });
  const options = {
    to: pick(['cpu', 'gpu', 'gpu', 'together', 'concurrent']),
    cache: ending === 'closed page' || !below(2),
    stallTimeout: 150,
  };
  if (ending === 'abort') Object.assign(options, pick([{ abortAt: below(span) }, { abortAfter: below(40) }]));
  if (ending === 'outage') options.retries = 1;
  const outageFrom = ending === 'outage' ? below(6) : Infinity;
  const route = pick(['direct', 'direct', 'redirect', 'redirect', 'bound', 'expiring']);
  const signing = {
    bindRange: route === 'bound',
    expiresAfter: route === 'expiring' ? 100 + below(100) : undefined,
    hideRefusals: !below(2),
  };
  if (route !== 'direct') options.headers = TOKEN;
  // A server that does not send ranges serves one call at a time, and refuses a second beside an iterator.
  if (base.ranges && options.to === 'concurrent') options.to = 'together';

  // An outage that passes. It starts once the model is open, since until then it would look like a wrong URL.
  const spell = ending !== 'outage' &&
    !below(5) && {
      from: 3 + below(4),
      length: below(900),
      fault: pick([{ reset: true }, { status: 503 }, { status: 429 }]),
    };
  const inSpell = () => spell?.since && performance.now() < spell.since + spell.length;
  const faults = ({ index }) => {
    if (spell && index >= spell.from) spell.since ??= performance.now();
    if (index >= outageFrom) return { reset: true };
    return inSpell() ? spell.fault : { ...base, ...script[index] };
  };
  const serve = (behaviour, front) => {
    if (route === 'direct') server.reset(behaviour);
    else host.reset({ ...signing, cdn: behaviour, front, ...(!front && { expiresAfter: undefined }) });
  };
  return {
    ending,
    model,
    options,
    route,
    entry: route === 'direct' ? server : host,
    serveWithFaults: () => serve(faults, ({ method }) => method === 'GET' && inSpell() && spell.fault),
    serveWell: () => serve(() => base),
    keepCache: !below(3),
    delay: below(30),
  };
}

function usage(page) {
  return page.evaluate(async (path) => {
    const [{ liveBuffers }, { memoryStats }] = await Promise.all([import(path), import('tensorferry')]);
    return { buffers: liveBuffers.size, heap: memoryStats().heapUsedBytes };
  }, LOADS);
}

async function closeWhileWriting({ entry, model, options, delay }) {
  const tab = await browser.newPage();
  loadInPage(tab, entry, model, options).catch(() => {});
  await until(() => server.bytesSent > 4 * MIB);
  await sleep(delay);
  await tab.close();
  return 'closed page';
}

async function loadUnderFaults({ entry, ending, model, options }) {
  const outcome = await loadInPage(browser.page, entry, model, options);
  for (const [name, digest] of Object.entries(outcome.digests))
    assert.equal(digest, model.digests[name], name);
  assert.deepEqual(
    outcome.warnings.filter((text) => !/^Waiting for|unchecked/.test(text)),
    [],
  );
  assert.ok(entry === server || server.log.every(({ headers }) => !headers.authorization));
  const allowed = { abort: 'aborted', outage: 'NETWORK' }[ending];
  if (outcome.error && outcome.error.code === allowed) return allowed;
  assertLoaded(outcome, model);
  return 'right bytes';
}

test(`${RUNS} loads under faults give the right bytes or a typed error, and leak nothing`, async (t) => {
  const { page } = browser;
  server.reset();
  // What is set up once, such as pipelines, is not a leak.
  for (const model of new Set(models)) {
    for (const to of ['cpu', 'gpu']) assertLoaded(await loadInPage(page, server, model, { to }), model);
  }
  const before = await usage(page);
  const tally = {};
  for (let seed = FIRST_SEED; seed < FIRST_SEED + RUNS; seed++) {
    const run = scenario(seed);
    const closes = run.ending === 'closed page';
    try {
      if (closes || !run.keepCache) await callInPage(page, 'tensorferry', 'deleteCache');
      run.serveWithFaults();
      const result = await (closes ? closeWhileWriting(run) : loadUnderFaults(run));
      tally[result] = (tally[result] ?? 0) + 1;
      await host.idle();
      if (run.options.cache) {
        // Whatever was left in the cache must not spoil the next load.
        run.serveWell();
        await loadUnderFaults({
          ...run,
          ending: 'none',
          options: { cache: true, headers: run.options.headers },
        });
        await host.idle();
      }
      const { buffers, heap } = await usage(page);
      assert.equal(buffers, before.buffers);
      assert.ok(heap <= before.heap + HEAP_SLACK, `the heap grew by ${heap - before.heap} bytes`);
      assert.deepEqual(browser.pageErrors, []);
    } catch (cause) {
      throw new Error(
        `FAULT_SEED=${seed} (${run.model.path}, ${run.route}, ${run.ending}, ${JSON.stringify(run.options)})`,
        { cause },
      );
    }
  }
  t.diagnostic(JSON.stringify(tally));
});
