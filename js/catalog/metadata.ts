import type { CatalogSummary, ModelReader } from '../../wasm/prebuilt/tensorferry.js';
import { parse, wasm, withSlots } from '../wasm.js';
import { deepFreeze, FrozenMap, put } from './frozen.js';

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

/** Bytes of a value: text, `joined` strings that each end in a zero byte, or the elements of an `array`. */
interface Slice {
  offset: number;
  size: number;
  array?: 'Uint8Array';
  scalar?: true;
  joined?: true;
}
type Described = string | boolean | Slice | Described[];
/** Where a GGUF value lies in its file. */
type PackedEntry = [key: string, type: number, start: number, end: number];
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
  const { offset, size, array, scalar, joined } = described;
  if (!array) {
    const text = utf8.decode(bytes.subarray(offset, offset + size));
    return joined ? Object.freeze(text.split('\0').slice(0, -1)) : text;
  }
  const numbers = new globalThis[array](bytes.buffer.slice(offset, offset + size) as ArrayBuffer);
  return scalar ? (numbers[0] as number) : numbers;
}

/** Gives copies of ranges of the bytes that `pieces` make up. */
function rangeReader(pieces: Uint8Array[]): (start: number, end: number) => Uint8Array {
  const ends: number[] = [];
  for (const piece of pieces) ends.push((ends.at(-1) ?? 0) + piece.length);
  return (start, end) => {
    // A binary search for the piece that holds `start`.
    let first = 0;
    for (let step = 2 ** 30; step; step >>= 1)
      if ((ends[first + step - 1] ?? Infinity) <= start) first += step;
    const bytes = new Uint8Array(end - start);
    for (let i = first, position = start; position < end; position = ends[i++] as number) {
      const pieceStart = ends[i - 1] ?? 0;
      bytes.set(
        (pieces[i] as Uint8Array).subarray(position - pieceStart, end - pieceStart),
        position - start,
      );
    }
    return bytes;
  };
}

function packedMetadata(
  entries: PackedEntry[],
  { bigEndian, countWidth }: CatalogSummary,
  header: Uint8Array[],
): Metadata {
  const read = rangeReader(header);
  const decode = ([, type, start, end]: PackedEntry, rawStrings: boolean) => {
    const bytes = read(start, end);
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

/** `header` is what was kept of the first shard. @internal */
export function readMetadata(reader: ModelReader, summary: CatalogSummary, header: Uint8Array[]): Metadata {
  const answer = wasm().catalogMetadata(reader);
  if (summary.format === 'gguf') return packedMetadata(parse(answer), summary, header);
  const metadata = new FrozenMap<MetadataValue>();
  for (const [key, value] of parse<[string, MetadataValue][]>(answer)) put(metadata, key, deepFreeze(value));
  return { metadata, metadataBytes: () => undefined };
}
