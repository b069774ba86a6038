// The form in which a URL is the cache's key and is written to the disk: without anything that grants access.
import { formatAddress, parseAddress } from '../hub/address.js';
import { isRepository, plainLink } from '../hub/index.js';
import { withoutSignature } from '../source/signature.js';

const SECRET_NAME = /token|secret|signature|credential|password|auth|^(api.?)?key$|^sig$|^jwt$|^hdn[te]/i;
const MODEL_FILE = /\.(gguf|safetensors|json|bin)$/i;
const DIGEST = /^sha256-[\da-f]{64}$/;

export async function sha256(text: string): Promise<string> {
  const digest = new Uint8Array(await crypto.subtle.digest('SHA-256', new TextEncoder().encode(text)));
  return Array.from(digest, (byte) => byte.toString(16).padStart(2, '0')).join('');
}

/** A URL that is in this form already stays as it is, so `deleteCache` takes what `listCache` gives. */
export async function storedUrl(href: string): Promise<string> {
  if (isRepository(href)) return formatAddress(parseAddress(href));
  const url = withoutSignature(new URL(plainLink(href)));
  const namesItsFile = MODEL_FILE.test(url.pathname);
  const kept = [];
  for (const parameter of url.search.slice(1).split('&')) {
    const [name = '', value = ''] = parameter.split(/=(.*)/s);
    if (!SECRET_NAME.test(name) || DIGEST.test(value)) kept.push(parameter);
    // In `/download?token=…` the secret may be all that tells one file from another.
    else if (!namesItsFile) kept.push(`${name}=sha256-${await sha256(value)}`);
  }
  const query = kept.join('&');
  return url.origin + url.pathname + (query && `?${query}`);
}
