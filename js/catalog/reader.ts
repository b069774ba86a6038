// The C++ model reader, as JavaScript sees it.
import type { ModelTensor } from '../location.js';
import type { Answer, Handle } from '../wasm.js';

/** A file that this round needs. File 0 is the entry. */
export interface Job {
  file: number;
  path: string;
  optional: boolean;
}

export interface Progress {
  /** Absent when nothing more is needed. A request should run on to `windowEnd`, or to the end of the file. */
  read?: { offset: number; length: number; atLeast: number; windowEnd?: number };
  /** Present once the file's header is known to be valid. */
  dataStart?: number;
  /** How many of the file's first bytes to hold on to, for metadata that is decoded later. */
  keep: number;
}

/** Metadata that stays bytes of a file until it is asked for. */
export interface PackedMetadata {
  file: number;
  bigEndian: boolean;
  countWidth: number;
  entries: [key: string, type: number, start: number, end: number][];
}

export interface Summary {
  format: 'gguf' | 'safetensors' | 'rdrr';
  tensorCount: number;
  /** Whether the logical tensors differ from the stored ones. */
  grouped: boolean;
  packed?: PackedMetadata;
  metadata?: [key: string, value: unknown][];
  unverifiable?: string;
  q4kLayout?: 'row' | 'col';
  /** `file` is absent for a shard that has not been opened. */
  shards: { file?: number; path: string; size?: number; sha256?: string }[];
}

export interface Batch {
  stored: ModelTensor[];
  /** A number is an index into `stored`. */
  logical: (ModelTensor | number)[];
}

export interface ModelReader extends Handle {
  start(request: string): boolean;
  /** `Job[]`, empty once the model is complete. */
  round(): Answer;
  /** `Progress` */
  progress(file: number): Answer;
  /** Takes `count` bytes from slot 0. `size` is -1 while it is unknown. */
  supply(file: number, count: number, size: number, seekable: boolean): boolean;
  markAbsent(file: number): void;
  advance(): boolean;
  /** `Summary` */
  summary(): Answer;
  /** `Batch` */
  tensors(first: number, count: number): Answer;
}

declare module '../wasm.js' {
  interface Bindings {
    ModelReader: new () => ModelReader;
    /** Describes the value whose `size` bytes are in slot 0; see `write_gguf_value`. */
    metadataValue(
      size: number,
      type: number,
      bigEndian: boolean,
      countWidth: number,
      rawStrings: boolean,
    ): Answer;
  }
}
