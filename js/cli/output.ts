// Writes a file without harm: never over the model that is being read, and never in part.
import { type BigIntStats, createWriteStream, fstatSync, openSync, rmSync } from 'node:fs';
import { readdir, realpath, rename, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { fileURLToPath } from 'node:url';
import { type Model, readerOf } from '../model/model.js';
import { exitCodeAfter, UsageError } from './command.js';

/** Beside the files that hold its tensors, a model has an index or manifest, a config, and shards left unopened. */
const MODEL_FILE = /\.(json|gguf|safetensors)$/i;

/** The signals that end a process at once unless it listens for them. Ctrl-C aborts the command instead. */
const ENDING_SIGNALS = [
  'SIGHUP',
  'SIGQUIT',
  'SIGABRT',
  'SIGUSR2',
  'SIGALRM',
  'SIGTERM',
  'SIGXCPU',
  'SIGVTALRM',
  'SIGIO',
  'SIGPWR',
  'SIGBREAK',
] as const;

/** Follows links. Inode numbers can pass 2^53. */
const statIfThere = (path: string) => stat(path, { bigint: true }).catch(() => undefined);

/** The paths of a model's files; none if it is not on this machine. */
async function pathsOf(model: Model, source: string): Promise<string[]> {
  const entry = /^file:/i.test(source) ? fileURLToPath(source) : source;
  const found = await statIfThere(entry);
  if (!found) return [];
  const { catalog } = readerOf(model);
  const root = found.isDirectory() ? entry : dirname(entry);
  const folder = join(root, catalog.folder);
  const beside = (await readdir(folder).catch(() => [])).filter((name) => MODEL_FILE.test(name));
  return [
    entry,
    ...catalog.files.map(({ path }) => join(root, path)),
    ...beside.map((name) => join(folder, name)),
  ];
}

/** Throws if `file`, or standard output for `-`, is one of the model's files under any name or link. */
export async function refuseModelFile(file: string, model: Model, source: string): Promise<void> {
  const target = file === '-' ? fstatSync(process.stdout.fd, { bigint: true }) : await statIfThere(file);
  if (!target?.isFile()) return;
  const isTarget = (found: BigIntStats | undefined) => found?.dev === target.dev && found.ino === target.ino;
  for (const path of await pathsOf(model, source)) {
    if (isTarget(await statIfThere(path)))
      throw new UsageError(`The output would overwrite the model's ${basename(path)}. Name another file.`);
  }
}

/** A file appears only once it is whole, behind any link that leads to it. A pipe or device is written through. */
export async function save(
  chunks: AsyncIterable<Uint8Array>,
  path: string,
  signal: AbortSignal,
): Promise<void> {
  const existing = await statIfThere(path);
  if (existing && !existing.isFile()) return pipeline(chunks, createWriteStream(path), { signal });
  const target = existing ? await realpath(path) : path;
  const partial = `${target}.${process.pid}.part`;
  signal.throwIfAborted();
  // Made and removed synchronously, so that no signal can come between the file and its removal.
  const remove = () => rmSync(partial, { force: true });
  for (const name of ENDING_SIGNALS) process.once(name, () => process.exit(exitCodeAfter(name)));
  const fd = openSync(partial, 'wx');
  process.once('exit', remove);
  signal.addEventListener('abort', remove);
  await pipeline(chunks, createWriteStream(partial, { fd }), { signal });
  await rename(partial, target);
}
