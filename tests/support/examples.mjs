// Drives the pages under examples/.

/** What a page writes in its status element when it has finished. */
export const finalStatus = (page) =>
  page.locator('[role=status]:not(:empty)').textContent({ timeout: 120_000 });

/** Gives the feed-forward page its two files, each a path or a Playwright file payload, and returns its error. */
export async function feedForwardError(browser, model, reference) {
  const page = await browser.newPage('/examples/feed-forward/index.html');
  await page.getByLabel('Model').setInputFiles(model);
  await page.getByLabel('Reference').setInputFiles(reference);
  await page.getByRole('button', { name: 'Compute' }).click();
  const status = await finalStatus(page);
  await page.close();
  const [, error] = status.match(/Relative error: (.+)/) ?? [];
  if (!error) throw new Error(status);
  return Number(error);
}
