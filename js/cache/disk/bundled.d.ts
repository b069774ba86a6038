/** The script after the colon, with all that it imports, as one text. See `scripts/bundle.mjs`. */
declare module 'bundled:*' {
  const text: string;
  export default text;
}
