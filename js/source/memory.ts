import type { ByteSource } from './source.js';

/** Bytes that the caller already holds. Reads are views of them. */
export function memorySource(bytes: Uint8Array): ByteSource {
  return {
    name: '',
    size: bytes.length,
    seekable: true,
    remote: false,
    lanes: 1,
    readBytes: 16 * 2 ** 20,
    open: (position, end, signal) => ({
      async read(_slab, length) {
        signal.throwIfAborted();
        const view = bytes.subarray(position, Math.min(position + length, end));
        position += view.length;
        return view;
      },
      close() {},
    }),
    accept() {},
    close() {},
  };
}
