import { constants } from 'node:os';
import type { ErrorCode } from '../errors.js';
import type { Model } from '../model/model.js';
import type { TransferOptions } from '../options.js';

/** Of the faults from `infinity` on, the one with the highest code is reported. */
export const EXIT = {
  ok: 0,
  failed: 1,
  usage: 2,
  infinity: 3,
  nan: 4,
  unsupported: 5,
  damaged: 6,
  truncated: 7,
} as const;

/** The errors that are faults of the model, not of the call or the connection. */
export const FAULTS: Partial<Record<ErrorCode, number>> = {
  UNSUPPORTED_DTYPE: EXIT.unsupported,
  MALFORMED: EXIT.damaged,
  SIZE_MISMATCH: EXIT.damaged,
  INTEGRITY: EXIT.damaged,
  TRUNCATED: EXIT.truncated,
};

export const exitCodeOf = ({ code }: { readonly code: ErrorCode }) => FAULTS[code] ?? EXIT.failed;

/** As a shell reports it. */
export const exitCodeAfter = (signal: NodeJS.Signals) => 128 + constants.signals[signal];

export const worstExitCode = (codes: readonly number[]) =>
  codes.reduce<number>((worst, code) => Math.max(worst, code), EXIT.ok);

export class UsageError extends Error {}

export interface Call {
  /** As many as the command takes. */
  readonly models: readonly [Model, ...Model[]];
  /** The first model's path or URL. */
  readonly source: string;
  /** The arguments after the models. */
  readonly operands: readonly string[];
  readonly slice: number | undefined;
  readonly signal: AbortSignal;
  readonly onProgress: TransferOptions['onProgress'];
}

/** What a command found, in both forms. Text from the file is escaped when it is printed. */
export interface Outcome {
  readonly exitCode?: number;
  json(): unknown;
  lines(): string[];
}

export interface Command {
  /** How many of the first arguments are models. */
  readonly models: 1 | 2;
  /** The least and most arguments after those. */
  readonly operands: readonly [least: number, most: number];
  /** Resolves to nothing if it has used standard output itself. */
  run(call: Call): Promise<Outcome | undefined>;
}
