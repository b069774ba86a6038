// Reads back weights wherever they were placed. It runs in a page.
import { loadTensorToCPU } from 'tensorferry';
import { assertSame, filledBuffer, readBuffer, requestDevice } from './gpu.mjs';

/** A real device that states smaller limits, so that small tensors reach them. */
export async function limitedDevice(limits) {
  const device = await requestDevice();
  const { maxBufferSize, maxStorageBufferBindingSize, minStorageBufferOffsetAlignment } = device.limits;
  const value = { maxBufferSize, maxStorageBufferBindingSize, minStorageBufferOffsetAlignment, ...limits };
  return Object.defineProperty(device, 'limits', { value });
}

const ownPieces = (weight) => weight.parts ?? [weight];

/** The `{ buffer, offset, byteLength }` of a weight's parts, and then of its companions'. */
export const piecesOf = (weight) => [weight, ...Object.values(weight.companions ?? {})].flatMap(ownPieces);

async function read(device, pieces) {
  const readPiece = async ({ buffer, offset, byteLength }) =>
    (await readBuffer(device, buffer, offset, Math.ceil(byteLength / 4) * 4)).slice(0, byteLength);
  return new Blob(await Promise.all(pieces.map(readPiece))).bytes();
}

/** All those bytes, end to end. */
export const payloadOf = (device, weight) => read(device, piecesOf(weight));

/** Decodes a weight from nothing but its bytes and locations. */
export async function valuesOf(device, weight) {
  const companions = {};
  for (const [role, companion] of Object.entries(weight.companions ?? {}))
    companions[role] = { bytes: await read(device, ownPieces(companion)), location: companion.location };
  return loadTensorToCPU(await read(device, ownPieces(weight)), weight.location, '', {
    output: 'f32',
    companions,
  });
}

/** A buffer that is handed out in places as close together as a `target` may be. */
export function arena(device, size, buffer = filledBuffer(device, new Uint8Array(size).fill(0xa5))) {
  const taken = [];
  let end = 0;
  return {
    buffer,
    target(_tensor, _role, { byteLength }) {
      const offset = Math.ceil(end / 4) * 4;
      end = offset + byteLength;
      taken.push([offset, end]);
      return { buffer, offset };
    },
    /** Also destroys the buffer. */
    async assertGapsUntouched() {
      const bytes = new Uint8Array(await readBuffer(device, buffer));
      for (const [from, to] of taken) bytes.fill(0xa5, from, to);
      assertSame(bytes, new Uint8Array(bytes.length).fill(0xa5), 'between the targets');
      buffer.destroy();
    },
  };
}
