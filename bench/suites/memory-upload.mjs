// A model that is already in memory, beside plain `writeBuffer`: in Chromium, and in Firefox, which settles the
// GPU's promises late. Firefox must be installed, or FIREFOX must name it.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { versionOf } from '../../scripts/run.mjs';
import { softwareVulkan } from '../../tests/support/naga.mjs';
import { many, serve } from '../models.mjs';
import { ratio, table } from '../report.mjs';

const PREFERENCES = [
  '"dom.webgpu.enabled", true',
  '"gfx.webgpu.ignore-blocklist", true',
  '"network.dns.disabled", true',
];

async function inFirefox(firefox, server, url) {
  server.files['/firefox.html'] = `<script type="module">
    const times = await import('/bench/page/placing.mjs').then((page) => page.inMemory('${url}')).catch(String);
    fetch('/times?' + encodeURIComponent(JSON.stringify(times)));
  </script>`;
  const profile = mkdtempSync(join(tmpdir(), 'tensorferry-firefox-'));
  writeFileSync(join(profile, 'user.js'), PREFERENCES.map((pair) => `user_pref(${pair});\n`).join(''));
  const child = spawn(
    firefox,
    ['--headless', '--no-remote', '--profile', profile, server.url('/firefox.html')],
    {
      env: { ...process.env, HOME: profile, ...(!process.env.BENCH_GPU && softwareVulkan()) },
      stdio: 'ignore',
    },
  );
  const report = () => server.log.find(({ path }) => path === '/times');
  for (const deadline = Date.now() + 60_000; !report() && Date.now() < deadline; ) await sleep(100);
  child.kill();
  await once(child, 'exit');
  rmSync(profile, { recursive: true, force: true, maxRetries: 5 });
  const times = JSON.parse(decodeURIComponent(report()?.query.slice(1) ?? '"It sent no report."'));
  if (typeof times === 'string') throw new Error(`Firefox: ${times}`);
  return times;
}

export default async function (session) {
  const url = serve(session, 'memory.gguf', many(128, 'F32', [512, 1024]));
  const row = (browser, { ours, peer }) => [browser, ours, peer, ratio(peer, ours)];
  const rows = [row('Chromium', await session.call('placing', 'inMemory', url))];
  const firefox = [process.env.FIREFOX, 'firefox-esr', 'firefox'].find(
    (command) => command && versionOf(command),
  );
  if (firefox) rows.push(row('Firefox', await inFirefox(firefox, session.server, url)));
  else console.log('\nFirefox is not installed, so it is not measured.');
  table(
    '256 MiB in memory, to the GPU (ms)',
    ['Browser', 'Ours', 'A `writeBuffer` for each tensor', 'Ratio'],
    rows,
  );
}
