import { parseArgs } from 'node:util';
import { type Command, UsageError } from './command.js';
import { dump } from './dump.js';
import { inspect } from './inspect.js';
import { stats } from './stats.js';
import { verify } from './verify.js';

export const HELP = `Usage:
  tensorferry inspect <model>                   List the metadata and tensors
  tensorferry stats <model> [tensor...]         Measure the named tensors, or all of them
  tensorferry dump <model> <tensor> <file.npy>  Save a tensor for NumPy; - is standard output
  tensorferry verify <model>                    Decode everything and report faults

<model> is the path or URL of a GGUF or safetensors file, any shard, an index or a
manifest, or the path of a model's folder.

Options:
  -H, --header "Name: value"  Send this request header; may be repeated
      --slice <n>             stats, dump: take only the n-th matrix of a tensor, from 0
      --json                  Print the result or the error as JSON
  -h, --help                  Print this text
  -v, --version               Print the version

Exit codes (of 3 to 7, the highest that applies):
  0  success          3  an infinity (verify)  6  a damaged model
  1  another failure  4  a NaN (verify)        7  a truncated file
  2  wrong usage      5  an unsupported type`;

const COMMANDS = new Map<string, Command>(Object.entries({ inspect, stats, dump, verify }));

const OPTIONS = {
  header: { type: 'string', short: 'H', multiple: true },
  slice: { type: 'string' },
  json: { type: 'boolean' },
  help: { type: 'boolean', short: 'h' },
  version: { type: 'boolean', short: 'v' },
} as const;

export function readArguments() {
  try {
    return parseArgs({ options: OPTIONS, allowPositionals: true });
  } catch (error) {
    throw new UsageError((error as Error).message.replaceAll('\n', ' '));
  }
}

function readHeaders(lines: readonly string[]): Record<string, string> {
  const headers = new Headers();
  for (const line of lines) {
    const [, name = '', value = ''] = /^([^:]*):(.*)$/.exec(line) ?? [];
    try {
      headers.append(name, value);
    } catch {
      // The text is not repeated, because it may hold a token.
      throw new UsageError('--header takes a valid HTTP header, as "Name: value".');
    }
  }
  return Object.fromEntries(headers);
}

/** Checks a command's arguments before anything is opened. */
export function readCall({ values, positionals }: ReturnType<typeof readArguments>) {
  const [name, source, ...operands] = positionals;
  const command = COMMANDS.get(name ?? '');
  if (!command) throw new UsageError(`The first argument must be one of ${[...COMMANDS.keys()].join(', ')}.`);
  const [least, most] = command.operands;
  if (!source || operands.length < least) throw new UsageError(`Too few arguments for ${name}.`);
  if (operands.length > most) throw new UsageError(`Too many arguments for ${name}.`);
  if (values.slice !== undefined) {
    if (command !== stats && command !== dump) throw new UsageError('--slice is for stats and dump only.');
    if (!/^\d+$/.test(values.slice)) throw new UsageError('--slice takes a whole number.');
  }
  const slice = values.slice === undefined ? undefined : Number(values.slice);
  return { command, source, operands, slice, headers: values.header && readHeaders(values.header) };
}
