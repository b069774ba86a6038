// Builds the viewer from the prebuilt module and serves it, with the package and the other examples.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { root } from './run.mjs';
import { buildFromClone } from './viewer.mjs';

const HOST = '127.0.0.1';
/** Each URL prefix with its folder. The first that matches is used. */
const FOLDERS = [
  ['/examples/viewer', 'build/viewer'],
  ['/examples', 'examples'],
  ['/dist', 'dist'],
  ['/node_modules/@huggingface/tokenizers', 'node_modules/@huggingface/tokenizers'], // For examples/llama.
  ['', 'build/viewer'],
];

await buildFromClone(join(root, 'build/viewer'));
// Imported only now that it is installed. esbuild's own server ignores open-ended byte ranges.
const { default: send } = await import('send');

const server = createServer((request, response) => {
  const [path] = request.url.split('?');
  const [prefix, folder] = FOLDERS.find(([start]) => path.startsWith(`${start}/`)) ?? FOLDERS.at(-1);
  send(request, path.slice(prefix.length), { root: join(root, folder) })
    .on('directory', () => response.writeHead(302, { location: `./${path.split('/').at(-1)}/` }).end())
    .pipe(response);
});

const listen = (port) => once(server.listen(port, HOST), 'listening');
await listen(Number(process.env.PORT ?? 8000)).catch(() => listen(0));
console.log(`The tensorferry viewer is at http://${HOST}:${server.address().port}/ (Ctrl+C stops it)`);
