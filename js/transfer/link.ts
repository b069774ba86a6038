import { at, type OpenFile, type OpenFiles, type Reads, spanEnd, type TransferMode } from './reads.js';

/** Of a browser's six connections to an HTTP/1 origin, one is left for other calls and for the page. */
const REMOTE_LANES = 5;
const LOCAL_LANES = 3;

/** What the bytes come over. */
export interface Link {
  /** False for a disk, for memory, and for a cache that holds all that is needed. */
  readonly remote: boolean;
  /** The most long stretches to read at once. */
  readonly lanes: number;
  /** Whether stretches of weights are read strictly one after another. */
  readonly inTurn: boolean;
  /** Milliseconds. */
  readonly latency: number;
}

export function linkFor(reads: Reads, spans: number, files: OpenFiles, { sequential }: TransferMode): Link {
  const sources = [...files.values()].map(({ source }) => source);
  const needsNetwork = (span: number) => {
    const { source } = files.get(at(reads.file, span)) as OpenFile;
    return source.remote && !source.isStored?.(at(reads.offset, span), spanEnd(reads, span));
  };
  let span = sources.some(({ remote }) => remote) ? 0 : spans;
  while (span < spans && !needsNetwork(span)) span++;
  const remote = span < spans;
  const lanes = remote ? REMOTE_LANES : (sources[0]?.lanes ?? LOCAL_LANES);
  const latency = remote ? (sources[0]?.scheduler?.latency ?? 0) : 0;
  return { remote, lanes: sequential ? 1 : lanes, inTurn: !!sequential, latency };
}
