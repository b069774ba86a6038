// Checks on options. A malformed one is an error; undefined and null mean that it is absent.
import { invalidArgument } from './errors.js';
import type { TransferOptions } from './options.js';
import { toBytes } from './source/body.js';

/** `tensor` names the tensor that the call is about, if there is just one. */
export function malformed(option: string, expected: string, tensor?: string): Error {
  return invalidArgument(`\`${option}\` must be ${expected}.`, { tensor });
}

export const isAbsent = (value: unknown): value is undefined | null => value === undefined || value === null;

export const isWholeNumber = (value: unknown): value is number =>
  Number.isSafeInteger(value) && (value as number) >= 0;

export function flag(value: boolean | undefined | null, option: string, fallback = false): boolean {
  if (typeof (value ?? fallback) === 'boolean') return value ?? fallback;
  throw malformed(option, 'true or false');
}

export function callback<T extends (...args: never[]) => unknown>(
  value: T | undefined | null,
  option: string,
): T | undefined {
  if (isAbsent(value) || typeof value === 'function') return value ?? undefined;
  throw malformed(option, 'a function');
}

/** An object whose members are all optional. */
export function record<T extends object>(value: T | undefined | null, option: string): Partial<T> {
  if (isAbsent(value)) return {};
  if (typeof value === 'object' && !Array.isArray(value)) return value;
  throw malformed(option, 'an object');
}

/** The entry of a table, such as one of C++'s enums. The compiler checks that it has every name of the type. */
export function choice<Table extends object, Name extends keyof Table & string>(
  table: Table,
  name: Name,
  option: string,
  tensor?: string,
): Table[Name] {
  // An Embind enum is a function, with members of its own.
  const isEntry = (key: string) =>
    key !== 'values' && key !== 'argCount' && Object.prototype.propertyIsEnumerable.call(table, key);
  if (typeof name === 'string' && isEntry(name)) return table[name];
  throw malformed(option, `one of: ${Object.keys(table).filter(isEntry).join(', ')}`, tensor);
}

/** Checks the options of a call that waits. */
export function checkTransferOptions({ signal, onProgress }: TransferOptions): void {
  if (!isAbsent(signal) && typeof signal.throwIfAborted !== 'function')
    throw malformed('signal', 'an AbortSignal');
  callback(onProgress, 'onProgress');
}

/** Refuses options of ours that this call does not take, and whose absence would change the result. */
export function refuseOptions(options: object, names: readonly string[], call: string): void {
  for (const name of names) {
    if (!isAbsent((options as Record<string, unknown>)[name]))
      throw invalidArgument(`\`${name}\` is not an option of ${call}.`);
  }
}

export function bytesOf(data: unknown, what: string, tensor?: string): Uint8Array {
  const bytes = toBytes(data);
  if (bytes) return bytes;
  throw invalidArgument(`${what} must be bytes: a typed array, DataView or ArrayBuffer.`, { tensor });
}
