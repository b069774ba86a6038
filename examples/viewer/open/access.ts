// Access tokens. They live in memory only, and each goes only to the origin that it was typed for.
import { TensorFerryError } from 'tensorferry';
import { el, note, onSubmit } from '../ui/dom.js';

const tokens = new Map<string, string>();

function originOf(url: string): string {
  return URL.canParse(url, location.href) ? new URL(url, location.href).origin : '';
}

export function headersFor(url: string): HeadersInit {
  const token = tokens.get(originOf(url));
  return token ? { Authorization: `Bearer ${token}` } : {};
}

/** A form that asks for a token, if that could cure `error`. */
export function tokenForm(
  error: unknown,
  source: string | File[],
  retry: () => void,
): HTMLElement | undefined {
  const refused = error instanceof TensorFerryError && (error.status === 401 || error.status === 403);
  if (!refused || typeof source !== 'string') return undefined;
  const origin = originOf(source);
  const label = 'Access token';
  const input = el('input', {
    type: 'password',
    required: true,
    autocomplete: 'off',
    pattern: '\\s*[!-~]+\\s*',
    'aria-label': label,
    placeholder: label,
  });
  const form = el(
    'form',
    {},
    el('div', 'row', input, el('button', {}, 'Use token')),
    note(`A private or gated model needs a token. It is sent only to ${origin}, and is not stored.`),
  );
  return onSubmit(form, () => {
    tokens.set(origin, input.value.trim());
    retry();
  });
}
