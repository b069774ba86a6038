// Access tokens. They live in memory only, and each goes only to the origin that it was typed for.
import type { TensorFerryError } from 'tensorferry';
import { button, el, fill, note } from './dom.js';
import { Mistake, onText, textBox } from './text-form.js';

const tokens = new Map<string, string>();
/** The origin of the model that last had a request refused. */
let refusedBy = '';

/** A button for each token, which forgets it. */
export const tokenButtons = el('div', 'row tokens');

function setToken(origin: string, token?: string): void {
  if (token) tokens.set(origin, token);
  else tokens.delete(origin);
  const buttons = [...tokens.keys()].map((held) =>
    button('Forget token', () => setToken(held), { title: `The token for ${held}` }),
  );
  fill(tokenButtons, ...buttons);
}

/**
 * A `fetch` for one model. It looks the token up for each request, so one that is replaced or forgotten takes
 * effect while the model stays open. Only the origin that is asked first gets it, not one that it redirects to.
 */
export function fetchWithToken() {
  let home: string | undefined;
  return async (url: string, init: RequestInit) => {
    const { origin } = new URL(url);
    home ??= origin;
    const headers = new Headers(init.headers);
    if (origin === home && tokens.has(home)) headers.set('Authorization', `Bearer ${tokens.get(home)}`);
    const response = await fetch(url, { ...init, headers });
    if (!response.ok) refusedBy = home;
    return response;
  };
}

function whyRefused(
  { status, reason }: TensorFerryError,
  host: string,
  hasToken: boolean,
): string | undefined {
  if (reason === 'gated')
    return `This model is gated. Accept its terms on its page at ${host}, and give a token of that account which may read gated models.`;
  if (reason === 'repository' && !(hasToken && status === 401))
    return `${host} shows no repository of that name. Check the spelling. A private one needs a token that may read it.`;
  if (status !== 401 && status !== 403) return undefined;
  return hasToken
    ? `${host} did not accept your token. It may be mistyped, have expired, or not cover this model.`
    : `${host} refused access. A private or gated model needs a token, and a signed link may have expired.`;
}

/** Says that access was refused and asks for a token, if that is what `error` is about. */
export function tokenForm(error: TensorFerryError, retry: () => void): HTMLElement | undefined {
  const origin = refusedBy;
  const cause = origin && whyRefused(error, new URL(origin).host, tokens.has(origin));
  if (!cause) return undefined;
  const input = Object.assign(textBox('Access token', 'Access token'), {
    type: 'password',
    autocomplete: 'off',
  });
  function retryWith(token?: string) {
    setToken(origin, token);
    retry();
  }
  const form = onText(el('form', 'row', input, el('button', {}, 'Use token')), input, (token) => {
    if (!/^[!-~]+$/.test(token)) throw new Mistake('Paste the token alone, with no spaces in it.');
    retryWith(token);
  });
  return el(
    'div',
    'access',
    el('p', {}, cause),
    form,
    note(`A token is sent only to ${origin}, and is not stored.`),
    tokens.has(origin) ? button('Try without the token', () => retryWith()) : button('Try again', retry),
  );
}
