import { parseArgs } from 'node:util';
import type { OpenOptions } from '../model/open.js';
import { type Command, UsageError } from './command.js';
import { diff } from './diff.js';
import { dump } from './dump.js';
import { inspect } from './inspect.js';
import { stats } from './stats.js';
import { verify } from './verify.js';

export const HELP = `Usage:
  tensorferry inspect <model>                   List the metadata and tensors
  tensorferry stats <model> [tensor...]         Measure the named tensors, or all of them
  tensorferry dump <model> <tensor> <file.npy>  Save a tensor for NumPy; - is standard output
  tensorferry verify <model>                    Decode everything, check every hash, report faults
  tensorferry diff <a> <b> [tensor...]          Compare two models, worst tensor first

A model is the path or URL of a GGUF or safetensors file, any shard, an index or a
manifest; a folder; or hf://org/repo[@revision][/path], which reads HF_TOKEN.

Options:
      --variant <text>          Pick the model with this in its name, such as Q4_K_M
      --partial                 Open the shards that are there although others are missing
  -H, --header "Name: value"    Send this request header; may be repeated
      --variant-b, --header-b   diff: the same for <b>, where it differs from <a>
      --slice <n>               stats, dump: take only the n-th matrix of a tensor, from 0
      --json                    Print the result or the error as JSON
  -h, --help                    Print this text
  -v, --version                 Print the version

Exit codes (of 3 to 7, the highest that applies):
  0  success          3  an infinity (verify)  6  a damaged model
  1  another failure  4  a NaN (verify)        7  a truncated file
  2  wrong usage      5  an unsupported type or hash`;

const COMMANDS = new Map<string, Command>(Object.entries({ inspect, stats, dump, verify, diff }));

const OPTIONS = {
  header: { type: 'string', short: 'H', multiple: true },
  'header-b': { type: 'string', multiple: true },
  variant: { type: 'string' },
  'variant-b': { type: 'string' },
  partial: { type: 'boolean' },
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

type Values = ReturnType<typeof readArguments>['values'];

/** The server that a source names; undefined for a path. */
function serverOf(source: string): string | undefined {
  const [, scheme, host] = /^(https?|hf):\/*([^/?#]*)/i.exec(source) ?? [];
  return scheme === 'hf' ? scheme : scheme && `${scheme}://${host}`;
}

/** How each model is opened. Headers may hold a token, so those for one server never reach another. */
function readSources(sources: readonly string[], values: Values): { source: string; options: OpenOptions }[] {
  const [serverA, serverB] = sources.map(serverOf);
  const headerLines = [
    values.header,
    values['header-b'] ?? (serverA && serverA !== serverB ? undefined : values.header),
  ];
  return sources.map((source, index) => {
    const lines = headerLines[index];
    const variant = (index ? values['variant-b'] : undefined) ?? values.variant;
    return { source, options: { headers: lines && readHeaders(lines), variant, partial: values.partial } };
  });
}

/** Checks a command's arguments before anything is opened. */
export function readCall({ values, positionals }: ReturnType<typeof readArguments>) {
  const [name, ...rest] = positionals;
  const command = COMMANDS.get(name ?? '');
  if (!command) throw new UsageError(`The first argument must be one of ${[...COMMANDS.keys()].join(', ')}.`);
  const [least, most] = command.operands;
  const sources = rest.slice(0, command.models);
  const operands = rest.slice(command.models);
  if (rest.length < command.models + least || sources.includes(''))
    throw new UsageError(`Too few arguments for ${name}.`);
  if (operands.length > most) throw new UsageError(`Too many arguments for ${name}.`);
  if (command !== diff && ('header-b' in values || 'variant-b' in values))
    throw new UsageError('--header-b and --variant-b are for diff only.');
  if (values.slice !== undefined) {
    if (command !== stats && command !== dump) throw new UsageError('--slice is for stats and dump only.');
    if (!/^\d+$/.test(values.slice)) throw new UsageError('--slice takes a whole number.');
  }
  const slice = values.slice === undefined ? undefined : Number(values.slice);
  return { command, sources: readSources(sources, values), operands, slice };
}
