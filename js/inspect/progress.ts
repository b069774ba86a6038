import type { Progress, TransferOptions } from '../options.js';

/** Joins the progress of several loads into one count, which never falls or passes its total. */
export class JointProgress {
  #loadedBytes = 0;

  constructor(
    readonly totalBytes: number,
    readonly onProgress: TransferOptions['onProgress'],
  ) {}

  /** The callback for a load that stands for `bytes` of the total. */
  part(bytes: number): (progress: Progress) => void {
    let counted = 0;
    return ({ loadedBytes, totalBytes, ...rest }) => {
      const share = Math.round(bytes * (loadedBytes / totalBytes || 0));
      this.#loadedBytes = Math.min(this.#loadedBytes + share - counted, this.totalBytes);
      counted = share;
      this.onProgress?.({ ...rest, loadedBytes: this.#loadedBytes, totalBytes: this.totalBytes });
    };
  }
}
