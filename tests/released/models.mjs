// The loads that filled the cache of release 0.1.0.
import { MIB, sha256 } from '../support/served-models.mjs';

/** The browser is told to find this host on the loopback test server, so that stored URLs hold no port. */
export const HOST = 'models.example';
export const VALIDATORS = { headers: { etag: '"first"', 'last-modified': 'Mon, 01 Jan 2024 00:00:00 GMT' } };

/** A safetensors file of three blocks, whose bytes differ from page to page and yet compress well. */
export function patterned(path, seed = 0) {
  const sizes = [4 * MIB + 11, 4 * MIB, 5000];
  const data = Buffer.alloc(sizes.reduce((a, b) => a + b));
  for (let i = 0; i < data.length; i++) data[i] = i % 65_536 < 4 ? (i >> 16) + seed : i % 251;
  const [header, digests] = [{}, {}];
  let start = 0;
  for (const [index, size] of sizes.entries()) {
    header[`t${index}`] = { dtype: 'U8', shape: [size], data_offsets: [start, start + size] };
    digests[`t${index}`] = sha256(data.subarray(start, start + size));
    start += size;
  }
  const length = Buffer.alloc(8);
  length.writeUInt32LE(1016);
  const bytes = Buffer.concat([length, Buffer.from(JSON.stringify(header).padEnd(1016)), data]);
  return { path, files: { [path]: bytes }, output: 'raw', digests, bytes };
}

export const s3 = (signature) =>
  `?X-Amz-Algorithm=AWS4-HMAC-SHA256&X-Amz-Credential=SECRETKEY&X-Amz-Expires=60&X-Amz-Signature=${signature}`;
export const azure = (signature) => `?sv=2022-11-02&sp=r&sr=c&se=2025-01-01&sig=${signature}`;

/** Each is a fixture or a `patterned` file at `path`, with the query and filter of each load. */
export const LOADS = {
  whole: { path: '/whole.safetensors', loads: [{}] },
  part: { path: '/part.safetensors', loads: [{ filter: ['t2'] }] },
  signed: {
    path: '/signed.safetensors',
    loads: [{ query: s3('SECRET1') }, { query: s3('SECRET2'), filter: ['t0'] }],
  },
  signedShards: { fixture: 'safetensors-sharded', loads: [{ query: azure('SECRET3') }] },
  split: { fixture: 'gguf-split', loads: [{}] },
  configured: { fixture: 'mlx-affine', loads: [{}] },
  plain: { fixture: 'gpt-oss', loads: [{}] },
  manifest: { fixture: 'manifest', loads: [{}] },
};
