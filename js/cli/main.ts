#!/usr/bin/env node
import { createRequire } from 'node:module';
import { type Model, openModel, TensorFerryError } from '../node/index.js';
import { HELP, readArguments, readCall } from './arguments.js';
import { EXIT, exitCodeAfter, exitCodeOf, UsageError } from './command.js';
import { Meter } from './progress.js';
import { escapeControls, toJson } from './text.js';

const meter = process.stderr.isTTY ? new Meter() : undefined;
const interruption = new AbortController();
const { signal } = interruption;
// Known even when the other arguments cannot be read.
const asJson = process.argv.includes('--json');

/** All text leaves through here, so nothing from a file reaches the terminal unescaped. */
function print(stream: NodeJS.WriteStream, lines: readonly string[]): void {
  meter?.clear();
  stream.write(`${lines.map(escapeControls).join('\n')}\n`);
}

/** Where there is no meter, this is also how an outage is told. */
const onWarning = (message: string) => print(process.stderr, [`tensorferry: ${message}`]);

async function run(): Promise<number> {
  const parsed = readArguments();
  if (parsed.values.help || parsed.values.version) {
    const { version } = createRequire(import.meta.url)('../package.json');
    print(process.stdout, parsed.values.help ? HELP.split('\n') : [version]);
    return EXIT.ok;
  }
  const { command, sources, ...rest } = readCall(parsed);
  const models: Model[] = [];
  try {
    for (const { source, options } of sources)
      models.push(await openModel(source, { ...options, signal, onRetry: meter?.onRetry, onWarning }));
    const call = { ...rest, source: sources[0]?.source as string, signal, onProgress: meter?.onProgress };
    const outcome = await command.run({ ...call, models: models as [Model] });
    if (outcome) print(process.stdout, asJson ? [toJson(outcome.json())] : outcome.lines());
    return outcome?.exitCode ?? EXIT.ok;
  } finally {
    meter?.clear();
    for (const model of models) model.close();
  }
}

/** The library's messages name its options, which have other names here. */
const inOurTerms = (message: string) =>
  message
    .replace('`model.tensors`', '`tensorferry inspect`')
    .replace('`variant`', '--variant')
    .replace('`partial: true`', '--partial')
    .replace(/as `headers: .*?` or, in Node, as /, 'in ')
    .replace('`headers`', '--header');

function report(error: NodeJS.ErrnoException): number {
  if (signal.aborted) return exitCodeAfter('SIGINT');
  // The reader, such as `head`, has had all it wants.
  if (error.code === 'EPIPE') return EXIT.ok;
  const isUsage = error instanceof UsageError;
  const code = isUsage ? 'USAGE' : error.code;
  const message = isUsage ? `${error.message} See tensorferry --help.` : inOurTerms(error.message);
  const { choices, missing } = error as Partial<TensorFerryError>;
  if (asJson) print(process.stdout, [toJson({ error: { code, message, choices, missing } })]);
  else print(process.stderr, [`tensorferry: ${message}`]);
  if (error instanceof TensorFerryError) return exitCodeOf(error);
  return isUsage ? EXIT.usage : EXIT.failed;
}

process.once('SIGINT', () => interruption.abort());
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code === 'EPIPE') return;
  print(process.stderr, [`tensorferry: ${error.message}`]);
  process.exit(EXIT.failed);
});
process.exitCode = await run().catch(report);
