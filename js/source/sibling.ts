import { TensorFerryError } from '../errors.js';
import type { ByteSource, Origin } from './source.js';

/** A root, a scheme or drive, a backslash, a control character, a lone surrogate, or a step upwards. */
const ESCAPES = /^\/|^[a-z][a-z\d+.-]*:|[\\\p{Cc}\p{Cs}]|(^|\/)\.\.[. ]*(\/|$)/iu;

const segmentsOf = (path: string) => path.split('/').filter((segment) => segment && segment !== '.');

/** Whether a path names something in the folder that it starts from. */
export function isInsideFolder(path: string): boolean {
  return !ESCAPES.test(path) && segmentsOf(path).length > 0;
}

/**
 * Makes an origin. `open` gets a sibling's path as folder names and a file name, all plain text and known to
 * stay inside the model's folder.
 */
export function makeOrigin(
  start: ByteSource | readonly string[],
  open: (segments: string[]) => ByteSource | Promise<ByteSource>,
): Origin {
  return {
    ...('open' in start ? { entry: start, listing: [] } : { listing: start }),
    async sibling(path) {
      if (!isInsideFolder(path)) {
        // A URL here could carry a secret in its query string.
        const name = JSON.stringify(path.replace(/[?#].*/s, '').slice(0, 200));
        throw new TensorFerryError('MALFORMED', `The model names a file outside its own folder: ${name}.`);
      }
      return open(segmentsOf(path));
    },
  };
}
