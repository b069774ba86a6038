// Chromium, driven over the DevTools pipe. Playwright would record every response body, which slows each fetch.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const FLAGS = ['--headless', '--no-sandbox', '--remote-debugging-pipe', '--js-flags=--expose-gc'];

export function startChromium(flags) {
  const profile = mkdtempSync(join(tmpdir(), 'tensorferry-bench-'));
  const child = spawn(process.env.CHROMIUM, [...FLAGS, `--user-data-dir=${profile}`, ...flags], {
    stdio: ['ignore', 'ignore', process.env.DEBUG ? 'inherit' : 'ignore', 'pipe', 'pipe'],
  });
  const waiting = [];
  let received = '';
  child.stdio[4].setEncoding('utf8').on('data', (text) => {
    const messages = (received + text).split('\0');
    received = messages.pop();
    for (const { id, result, error } of messages.map((message) => JSON.parse(message)))
      waiting[id]?.(result, error);
  });
  const send = (method, params, sessionId) =>
    new Promise((resolve, reject) => {
      const id =
        waiting.push((result, error) => (error ? reject(new Error(error.message)) : resolve(result))) - 1;
      child.stdio[3].write(`${JSON.stringify({ id, method, params, sessionId })}\0`);
    });

  async function newPage(url) {
    const { targetId } = await send('Target.createTarget', { url: 'about:blank' });
    const { sessionId } = await send('Target.attachToTarget', { targetId, flatten: true });
    await send('Page.navigate', { url }, sessionId);
    await new Promise((resolve) => setTimeout(resolve, 1000)); // A new page is busy starting up.
    async function evaluate(action, argument) {
      const expression = `(${action})(${JSON.stringify(argument)})`;
      const options = { expression, awaitPromise: true, returnByValue: true };
      const { result, exceptionDetails } = await send('Runtime.evaluate', options, sessionId);
      if (exceptionDetails) throw new Error(result.description || exceptionDetails.text);
      return result.value;
    }
    return {
      evaluate,
      send: (method, params) => send(method, params, sessionId),
      close: () => send('Target.closeTarget', { targetId }),
    };
  }

  async function close() {
    await Promise.all([once(child, 'exit'), send('Browser.close')]);
    rmSync(profile, { recursive: true, force: true, maxRetries: 5 });
  }
  return { newPage, close };
}
