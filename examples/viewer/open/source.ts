// What names a model, and the error for a name that could mean several.
import { type Model, TensorFerryError } from 'tensorferry';
import type { State } from '../ui/address.js';
import { counted } from '../ui/numbers.js';
import { isRepository, readLink } from './link.js';

export interface Source {
  /** A link, or local files. */
  readonly from: string | File[];
  /** Which of several models there. */
  readonly variant?: string | undefined;
  /** Whether to open it although shards are missing. */
  readonly partial?: boolean | undefined;
}

export interface Choice {
  readonly label: string;
  readonly bytes?: number | undefined;
  readonly source: Source;
}

export class ChoiceNeeded extends Error {
  constructor(
    message: string,
    readonly choices: readonly Choice[],
  ) {
    super(message);
  }
}

/** The library's error for a place with several models, as a choice among them. */
export function asChoice(error: unknown, source: Source): ChoiceNeeded | undefined {
  if (!(error instanceof TensorFerryError) || !error.choices?.length) return undefined;
  const choices = error.choices.map(({ variant, path, size }) => ({
    label: path,
    bytes: size,
    source: { ...source, variant },
  }));
  return new ChoiceNeeded(`That place holds ${counted(choices.length, 'model')}.`, choices);
}

/**
 * The source that lists all the models in the place that `model` came from, if there may be others. The library
 * picks one where it has the best claim, and lists them all for a variant that matches none.
 */
export function othersBeside(model: Model, { from }: Source): Source | undefined {
  const used = new Set(model.files.map(({ name }) => name));
  const isOther = ({ name }: File) => /\.(gguf|safetensors)$/i.test(name) && !used.has(name);
  return (typeof from === 'string' ? isRepository(readLink(from)) : from.some(isOther))
    ? { from, variant: '?' }
    : undefined;
}

/** The largest file, which is most likely the weights, and how many came with it. */
function describeFiles(files: File[]): string {
  const [largest, ...others] = files.toSorted((a, b) => b.size - a.size || a.name.localeCompare(b.name));
  return `“${largest?.name}”${others.length ? ` and ${counted(others.length, 'other file')}` : ''}`;
}

/** The fields of the address that name a source. */
export function fieldsOf({ from, variant, partial }: Source): State {
  const remote = typeof from === 'string';
  return {
    url: remote ? from : undefined,
    files: remote ? undefined : describeFiles(from),
    variant,
    partial: partial ? '1' : undefined,
  };
}
