// A throwaway X.509 certificate (RFC 5280), since browsers speak HTTP/2 only over TLS and Node cannot issue one.
import { generateKeyPairSync, sign, X509Certificate } from 'node:crypto';

/** One DER value: its tag, its length and its content. */
function der(tag, ...parts) {
  const content = Buffer.concat(parts);
  const { length } = content;
  const size = length < 128 ? [length] : length < 256 ? [0x81, length] : [0x82, length >> 8, length & 255];
  return Buffer.concat([Buffer.from([tag, ...size]), content]);
}

const sequence = (...parts) => der(0x30, ...parts);
const objectId = (hex) => der(0x06, Buffer.from(hex, 'hex'));
const utcTime = (text) => der(0x17, Buffer.from(text));
const ECDSA_WITH_SHA256 = sequence(objectId('2a8648ce3d040302'));
const COMMON_NAME = objectId('550403');

export function selfSignedCertificate() {
  const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const name = sequence(der(0x31, sequence(COMMON_NAME, der(0x0c, Buffer.from('127.0.0.1')))));
  const serialNumber = der(0x02, Buffer.from([1]));
  const validity = sequence(utcTime('240101000000Z'), utcTime('491231000000Z'));
  const key = publicKey.export({ type: 'spki', format: 'der' });
  const signed = sequence(serialNumber, ECDSA_WITH_SHA256, name, validity, name, key);
  const signature = der(0x03, Buffer.from([0]), sign('sha256', signed, privateKey));
  return {
    key: privateKey.export({ type: 'pkcs8', format: 'pem' }),
    cert: `${new X509Certificate(sequence(signed, ECDSA_WITH_SHA256, signature))}`,
  };
}
