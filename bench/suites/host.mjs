// 1 GB from a host like the Hub, with a token and a redirect to a signed URL, as a share of the link's speed.
import { startModelHost, TOKEN } from '../../tests/support/model-host.mjs';
import { HUB_LINKS } from '../links.mjs';
import { cheaply, quantizedModel } from '../models.mjs';
import { percent, table } from '../report.mjs';

const VARIANTS = {
  'Reusable URL': {},
  'URL bound to one range': { bindRange: true },
  'URL that expires in 1 s': { expiresAfter: 1000 },
  'HTTP/2': { http2: true },
  'With the cache': { cache: true },
};

export default async function ({ call, wants }) {
  const model = quantizedModel(132);
  const rows = [];
  for (const [variant, { http2, cache, ...mode }] of Object.entries(VARIANTS)) {
    for (const [name, link] of Object.entries(HUB_LINKS)) {
      if (!wants(`${variant}; ${name}`)) continue;
      const host = await startModelHost({
        files: { '/model.gguf': cheaply(model) },
        http2,
        ...link,
        ...mode,
      });
      const time = await call('links', 'load', host.url('/model.gguf'), { headers: TOKEN, cache }).finally(
        host.close,
      );
      const share = percent((1000 * model.size) / link.linkBytesPerSecond, time);
      rows.push([
        `${variant}; ${name}`,
        time,
        share,
        host.resolves,
        host.cdn.log.length,
        host.cdn.bytesSent / 1e6,
      ]);
    }
  }
  const head = ['Host and link', 'ms', 'Of the link', 'Resolves', 'CDN requests', 'MB sent'];
  table(`${Math.round(model.size / 1e6)} MB from \`openModel\` to the GPU`, head, rows);
}
