// Drives the pages under examples/.

/** What a page writes in its status element when it has finished. */
export const finalStatus = (page) =>
  page.locator('[role=status]:not(:empty)').textContent({ timeout: 120_000 });

/** Runs the Llama example's model on a text. Gives its tokens, the next `count`, and the logits of the first. */
export async function runLlama(browser, path, prompt, count) {
  const page = await browser.newPage('/examples/llama/index.html');
  const run = async ([url, prompt, count]) => {
    const [{ loadLlama }, { requestDevice }] = await Promise.all([
      import('./llama.js'),
      import('../matvec/gpu.js'),
    ]);
    const { tokenizer, generate } = await loadLlama(await requestDevice(), url);
    const result = { tokens: tokenizer.encode(prompt).ids, generated: [] };
    for await (const { token, logits } of generate(result.tokens)) {
      result.logits ??= [...logits];
      if (result.generated.push(token) === count) break;
    }
    return result;
  };
  return page.evaluate(run, [browser.server.url(path), prompt, count]).finally(() => page.close());
}
