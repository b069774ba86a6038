// Builds the viewer, serves it from a subfolder, and drives it as a visitor would.
import assert from 'node:assert/strict';
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, afterEach } from 'node:test';
import { buildViewer } from '../../scripts/viewer.mjs';
import { launchBrowser } from './browser.mjs';
import { fixturePath } from './fixtures.mjs';
import { startServer, until } from './server.mjs';

/**
 * Sets up a test file. `models` is a second origin, which serves the fixture models and anything put in its
 * `files`. A test fails if its page throws or breaks the viewer's content security policy.
 */
export async function setUpViewer() {
  const folder = mkdtempSync(join(tmpdir(), 'tensorferry-viewer-'));
  await buildViewer(folder);
  const files = Object.fromEntries(
    readdirSync(folder).map((name) => [`/viewer/${name}`, { path: join(folder, name) }]),
  );
  const browser = await launchBrowser({ files });
  const models = await startServer({ root: fixturePath('models') });
  const problems = [];
  const pages = [];

  afterEach(async () => {
    for (const page of pages.splice(0)) await page.close();
    models.reset();
    assert.deepEqual(problems.splice(0), []);
  });
  after(async () => {
    await browser.close();
    await models.close();
    rmSync(folder, { recursive: true });
  });

  /** Opens the viewer with a query, given as text or by its fields. `prepare` gets the page before it loads. */
  async function visit(query = {}, prepare = () => {}) {
    const page = await browser.context.newPage();
    pages.push(page);
    page.on('pageerror', (error) => problems.push(error));
    page.on(
      'console',
      (message) => /Content.Security.Policy/.test(message.text()) && problems.push(message.text()),
    );
    await prepare(page);
    await page.goto(browser.server.url(`/viewer/index.html?${new URLSearchParams(query)}`));
    return page;
  }
  return { visit, models };
}

export const button = (page, name) => page.getByRole('button', { name });

/** The value beside `name` in a table of facts, once it is there. */
export const fact = (page, name) => page.locator(`dt:text-is("${name}") + dd`).textContent();

export const numberFact = async (page, name) => Number((await fact(page, name)).replaceAll(',', ''));

/** Waits for the address to hold a field, with the given value if there is one. */
export const addressHolds = (page, key, value) =>
  until(() => {
    const found = new URL(page.url()).searchParams.get(key);
    return value === undefined ? found : found === value;
  }, `${key} in the address`);

/** Waits until the heat map has been read and drawn. */
export async function heatMapDrawn(page) {
  await page.locator('.heat-map[aria-busy="false"] .ramp').waitFor();
  await page.evaluate(() => new Promise(requestAnimationFrame));
}

/** The heat map's RGBA colours at points given as offsets from its centre. */
export function coloursAt(page, offsets) {
  return page.locator('canvas').evaluate((canvas, offsets) => {
    const context = canvas.getContext('2d');
    return offsets.map(([x, y]) => [
      ...context.getImageData(canvas.width / 2 + x, canvas.height / 2 + y, 1, 1).data,
    ]);
  }, offsets);
}
