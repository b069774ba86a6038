// The text that a token stands for, from the form in which a GGUF vocabulary stores it.

/**
 * Byte-level BPE, as in GPT-2's `bytes_to_unicode`, writes each byte as one character. A printable Latin-1 byte is
 * itself, and the others are U+0100 onwards, in this order: a space is `Ġ`.
 */
const MOVED_BYTES = Array.from({ length: 256 }, (_, byte) => byte).filter(
  (byte) => byte <= 0x20 || (byte >= 0x7f && byte <= 0xa0) || byte === 0xad,
);
const BYTE_LEVEL_ALPHABET = /^[!-~¡-¬®-\u0143]*$/;
/** The UTF-8 of one character beyond ASCII, or else a single byte of one. */
const SEQUENCE = /[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}|[\x80-\xff]/g;

const utf8 = new TextDecoder('utf-8', { ignoreBOM: true });

function decodeSequence(sequence: string): string {
  const bytes = Array.from(sequence, (character) => character.charCodeAt(0));
  const text = utf8.decode(Uint8Array.from(bytes));
  const whole = !text.includes('\ufffd') || sequence === '\xef\xbf\xbd';
  return whole ? text : bytes.map((byte) => `\\x${byte.toString(16)}`).join('');
}

/** A token may hold part of a character. Such bytes are shown as escapes, like `\xe2`. */
export function byteLevelText(token: string): string {
  if (!BYTE_LEVEL_ALPHABET.test(token)) return token;
  return token
    .replace(/[\u0100-\u0143]/g, (mark) => String.fromCharCode(MOVED_BYTES[mark.charCodeAt(0) - 0x100] ?? 0))
    .replace(SEQUENCE, decodeSequence);
}

/** SentencePiece stores text, with a mark for each space. */
export const sentencePieceText = (token: string) => token.replaceAll('▁', ' ');
