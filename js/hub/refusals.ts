// Says why the Hub refused a request, as far as its `X-Error-Code` and `X-Error-Message` headers tell.
import { TensorFerryError } from '../errors.js';
import { fileName } from '../source/url.js';
import { type Address, repositoryPath } from './address.js';

const PASS_A_TOKEN = 'pass a token as `headers: { Authorization: "Bearer …" }` or, in Node, as HF_TOKEN';
const BAD_TOKEN = /invalid credentials|token.*(expired|invalid|revoked)/i;

/** Undefined for a refusal that says no more than its status, such as a mirror's or the file host's. */
export function explainRefusal(
  { status, headers }: Response,
  address: Address,
  hasToken: boolean,
): TensorFerryError | undefined {
  const code = headers.get('x-error-code');
  const said = headers.get('x-error-message');
  const name = repositoryPath(address);
  if (status === 401 && hasToken && BAD_TOKEN.test(said ?? '')) {
    const message = 'Hugging Face does not accept the token: it is wrong or has expired. Make a new one.';
    return new TensorFerryError('HTTP', message, { status, reason: 'token' });
  }
  if (code === 'GatedRepo') {
    const remedy = hasToken
      ? "Accept its terms on its page with the token's account, and let the token read gated repositories"
      : `Accept its terms on its page, and ${PASS_A_TOKEN}`;
    return new TensorFerryError('HTTP', `${name} is gated. ${remedy}.`, { status, reason: 'gated' });
  }
  if (code === 'RevisionNotFound') {
    const message = `${name} has no branch, tag or commit ${JSON.stringify(address.revision)}.`;
    return new TensorFerryError('NOT_FOUND', message, { status, reason: 'revision' });
  }
  // To a visitor without a token, the Hub answers 401 alike for a private repository and for none.
  if (code === 'RepoNotFound' || (status === 401 && said)) {
    const remedy = hasToken ? 'check that the token may read it' : PASS_A_TOKEN;
    const message = `Hugging Face shows no repository ${name}. Check its spelling; if it is private, ${remedy}.`;
    return new TensorFerryError('NOT_FOUND', message, { status, reason: 'repository' });
  }
  return undefined;
}

/** As `explainRefusal`, for the URL of one file. The code goes by the status alone, as for any other URL. */
export function explainForFile(
  response: Response,
  url: URL,
  hasToken: boolean,
): TensorFerryError | undefined {
  const [, repository = '', revision = ''] = /^\/(.+?)\/resolve\/([^/]*)/.exec(url.pathname) ?? [];
  const explained = explainRefusal(response, { kind: 'models', repository, revision, path: '' }, hasToken);
  if (!explained) return undefined;
  const { message, status, reason } = explained;
  return new TensorFerryError(status === 404 ? 'NOT_FOUND' : 'HTTP', message, {
    status,
    reason,
    file: fileName(url),
  });
}
