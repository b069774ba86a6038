// Recognises the query parameters with which object stores sign a URL.

/** For each store: the parameter that holds the signature, and all those that are part of it. */
const SCHEMES: readonly (readonly [signature: string, parameters: RegExp])[] = [
  // S3, version 4, and stores that copy it.
  ['x-amz-signature', /^x-amz-/],
  // Google Cloud Storage, version 4.
  ['x-goog-signature', /^x-goog-/],
  // CloudFront and Cloud CDN, and version 2 of S3 and Google Cloud Storage.
  [
    'signature',
    /^(signature|expires|policy|key-pair-id|hash-algorithm|keyname|urlprefix|awsaccesskeyid|googleaccessid|x-amz-security-token)$/,
  ],
  // Azure's shared access signatures.
  ['sig', /^(sig|s[vsrpte]|srt|sip|spr|si|ses|sdd|sk(oid|tid|[tesv])|s[au]oid|scid)$/],
];

/** The URL without its signature, which is a secret and differs each time that it is issued. */
export function withoutSignature(url: URL): URL {
  const pairs = url.search.slice(1).split('&');
  const keyOf = (pair: string) => pair.replace(/=.*/s, '').toLowerCase();
  const used = SCHEMES.filter(([signature]) => pairs.some((pair) => keyOf(pair) === signature));
  const bare = new URL(url);
  bare.search = pairs
    .filter((pair) => !used.some(([, parameters]) => parameters.test(keyOf(pair))))
    .join('&');
  return bare;
}

export function isSigned(url: URL): boolean {
  return withoutSignature(url).search !== url.search;
}
