// Shows an error in words for a visitor, with what they can do about it from this page.
import { type ErrorCode, TensorFerryError } from 'tensorferry';
import { tokenForm } from './access.js';
import { button, el } from './dom.js';

/** An error, or the `problem` of a tensor. */
interface Trouble {
  readonly code: ErrorCode;
  readonly message: string;
  readonly status?: number;
}

const REMEDIES: Partial<Record<ErrorCode, string>> = {
  NOT_A_MODEL: 'The viewer opens GGUF files, safetensors files and their indexes, and shard manifests.',
  NETWORK:
    'Check the link and your connection. If the server does not allow other sites to read it, download the file and drop it here.',
  NOT_FOUND: 'For a model in several files, choose or drop all of them together, with any config.json.',
  SOURCE_CHANGED: 'Open the model again to see the new version.',
  OUT_OF_MEMORY: 'Loading “as stored” needs the least memory.',
};
const CONFIG_REMEDY =
  'The model’s config.json is missing or does not fit. Choose or drop it together with the weights, or keep it beside them on the server.';

/** A sentence that tells a programmer what to pass or set. The library writes its options in backticks. */
const FOR_PROGRAMMERS = /`|^Pass |CORS/;

export const needsConfig = ({ code, message }: Trouble) =>
  code === 'UNSUPPORTED_DTYPE' && message.includes('config.json');

/** The library's account of the cause without its advice to programmers, and then a remedy for a visitor. */
export function explain(trouble: Trouble): string[] {
  const { code, message, status } = trouble;
  const [cause = '', ...advice] = message.split(/(?<=\.) (?=[A-Z`])/);
  const account = [cause, ...advice.filter((sentence) => !FOR_PROGRAMMERS.test(sentence))].join(' ');
  const remedy = needsConfig(trouble) ? CONFIG_REMEDY : !status && REMEDIES[code];
  return remedy ? [account, remedy] : [account];
}

/** With `retry`, it offers to try again, or asks for a token where that could help. */
export function failure(error: unknown, retry?: () => void): HTMLElement {
  const known = error instanceof TensorFerryError ? error : undefined;
  const form = known && retry && tokenForm(known, retry);
  const paragraphs = known ? explain(known) : [error instanceof Error ? error.message : `${error}`];
  return el(
    'div',
    { class: 'failure', role: 'alert' },
    known && el('code', {}, known.code),
    ...(form ? [form] : paragraphs.map((text) => el('p', {}, text))),
    !form && retry && button('Try again', retry),
  );
}
