/** One cached file. */
export interface CacheEntry {
  /** The file's URL, without any signature. */
  url: string;
  /** The URL or `hf://` name that was opened, which differs for shards and other files beside it. */
  model: string;
  /** The file's length in bytes, once it is known. */
  size: number | undefined;
  /** How many of those bytes are stored. */
  storedBytes: number;
  /** Whether all of them are, so that the file opens offline. */
  complete: boolean;
}
