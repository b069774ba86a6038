import { parse, withSlots } from '../wasm.js';
import { deepFreeze, FrozenMap, put } from './frozen.js';
import type { PackedMetadata, Summary } from './reader.js';

/** A GGUF array of numbers. */
export type NumericArray =
  | Uint8Array
  | Int8Array
  | Uint16Array
  | Int16Array
  | Uint32Array
  | Int32Array
  | Float32Array
  | Float64Array
  | BigUint64Array
  | BigInt64Array;

/** A metadata value. 64-bit GGUF integers are `bigint`; objects and `null` come only from JSON. */
export type MetadataValue =
  | string
  | number
  | bigint
  | boolean
  | null
  | NumericArray
  | readonly MetadataValue[]
  | { readonly [key: string]: MetadataValue };

export interface Metadata {
  metadata: ReadonlyMap<string, MetadataValue>;
  /** The bytes of a GGUF string or array of strings, which need not be valid UTF-8. */
  metadataBytes(key: string): Uint8Array | Uint8Array[] | undefined;
}

/** Bytes of a value that are text or, with `array`, the elements of that typed array. */
interface Slice {
  offset: number;
  size: number;
  array?: 'Uint8Array';
  scalar?: true;
}
type Described = string | boolean | Slice | Described[];
type Lazy = () => MetadataValue;

const utf8 = new TextDecoder('utf-8', { ignoreBOM: true });

/** Holds a function in place of each value, until the value is first asked for. */
class LazyMap extends FrozenMap<MetadataValue> {
  override get(key: string): MetadataValue | undefined {
    const held = super.get(key) as MetadataValue | Lazy | undefined;
    if (typeof held !== 'function') return held;
    const value = held();
    put(this, key, value);
    return value;
  }

  override *entries(): MapIterator<[string, MetadataValue]> {
    for (const key of this.keys()) yield [key, this.get(key) as MetadataValue];
  }

  override *values(): MapIterator<MetadataValue> {
    for (const [, value] of this) yield value;
  }

  override [Symbol.iterator](): MapIterator<[string, MetadataValue]> {
    return this.entries();
  }

  override forEach(visit: (value: MetadataValue, key: string, map: this) => void, thisArg?: unknown): void {
    for (const [key, value] of this) visit.call(thisArg, value, key, this);
  }
}

function build(described: Described, bytes: Uint8Array): MetadataValue {
  if (typeof described !== 'object') return described;
  if (Array.isArray(described)) return Object.freeze(described.map((item) => build(item, bytes)));
  const { offset, size, array, scalar } = described;
  const own = bytes.slice(offset, offset + size);
  if (!array) return utf8.decode(own);
  const numbers = new globalThis[array](own.buffer);
  return scalar ? (numbers[0] as number) : numbers;
}

function packedMetadata({ entries, bigEndian, countWidth }: PackedMetadata, header: Uint8Array): Metadata {
  const decode = ([, type, start, end]: PackedMetadata['entries'][number], rawStrings: boolean) => {
    const bytes = header.slice(start, end);
    const answer = withSlots([bytes], (module) =>
      module.metadataValue(bytes.length, type, bigEndian, countWidth, rawStrings),
    );
    return build(parse(answer), bytes);
  };
  const byKey = new Map(entries.map((entry) => [entry[0], entry]));
  const metadata = new LazyMap();
  for (const [key, entry] of byKey) put<MetadataValue | Lazy>(metadata, key, () => decode(entry, false));
  return {
    metadata,
    metadataBytes(key) {
      const entry = byKey.get(key);
      const isText = entry && [metadata.get(key)].flat().every((item) => typeof item === 'string');
      return isText ? (decode(entry, true) as Uint8Array | Uint8Array[]) : undefined;
    },
  };
}

/** `headerOf` gives the bytes that were kept of a file. */
export function readMetadata(summary: Summary, headerOf: (file: number) => Uint8Array): Metadata {
  if (summary.packed) return packedMetadata(summary.packed, headerOf(summary.packed.file));
  const metadata = new FrozenMap<MetadataValue>();
  for (const [key, value] of summary.metadata ?? []) put(metadata, key, deepFreeze(value as MetadataValue));
  return { metadata, metadataBytes: () => undefined };
}
