import type { ErrorCode } from '../errors.js';
import type { Model } from '../model/model.js';
import type { Meter } from './progress.js';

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
  interrupted: 130,
} as const;

/** The errors that are faults of the model, not of the call or the connection. */
export const FAULTS: Partial<Record<ErrorCode, number>> = {
  UNSUPPORTED_DTYPE: EXIT.unsupported,
  MALFORMED: EXIT.damaged,
  SIZE_MISMATCH: EXIT.damaged,
  INTEGRITY: EXIT.damaged,
  TRUNCATED: EXIT.truncated,
};

export class UsageError extends Error {}

export interface Call {
  readonly model: Model;
  /** The arguments after the model. */
  readonly operands: readonly string[];
  readonly slice: number | undefined;
  readonly signal: AbortSignal;
  readonly meter: Meter;
}

/** What a command found, in both forms. Text from the file is escaped when it is printed. */
export interface Outcome {
  readonly exitCode?: number;
  json(): unknown;
  lines(): string[];
}

export interface Command {
  /** The least and most arguments after the model. */
  readonly operands: readonly [least: number, most: number];
  /** Resolves to nothing if it has used standard output itself. */
  run(call: Call): Promise<Outcome | undefined>;
}
