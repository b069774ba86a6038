// Builds the viewer, serves it from a subfolder, and drives it as a visitor would.
import assert from 'node:assert/strict';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, afterEach } from 'node:test';
import { buildViewer } from '../../scripts/viewer.mjs';
import { launchBrowser } from './browser.mjs';
import { fixturePath } from './fixtures.mjs';
import { startServer, until } from './server.mjs';
import { ggufFile } from './writers.mjs';

/** Builds the viewer and starts a browser. `address` gives the viewer's URL for a query, as text or by its fields. */
export async function launchViewer() {
  const folder = mkdtempSync(join(tmpdir(), 'tensorferry-viewer-'));
  await buildViewer(folder);
  const files = Object.fromEntries(
    readdirSync(folder).map((name) => [`/viewer/${name}`, { path: join(folder, name) }]),
  );
  const { context, server, close } = await launchBrowser({ files });
  return {
    context,
    address: (query) => server.url(`/viewer/index.html?${new URLSearchParams(query)}`),
    close: () => close().then(() => rmSync(folder, { recursive: true })),
  };
}

/**
 * Sets up a test file. `models` is a second origin, which serves the fixture models and anything put in its
 * `files`. A test fails if its page throws or breaks the viewer's content security policy.
 */
export async function setUpViewer() {
  const browser = await launchViewer();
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
  });

  /** Opens the viewer with a query. `prepare` gets the page before it loads. */
  async function visit(query = {}, prepare = () => {}) {
    const page = await browser.context.newPage();
    pages.push(page);
    page.on('pageerror', (error) => problems.push(error));
    page.on(
      'console',
      (message) => /Content.Security.Policy/.test(message.text()) && problems.push(message.text()),
    );
    await prepare(page);
    await page.goto(browser.address(query));
    return page;
  }

  /** Serves a GGUF file that is written from a description, and gives its URL. */
  function serve(name, model) {
    models.files[`/${name}`] = ggufFile(model);
    return models.url(`/${name}`);
  }
  return { visit, models, serve };
}

export const button = (page, name) => page.getByRole('button', { name });
export const tab = (page, name) => page.getByRole('tab', { name }).click();
export const searchBox = (page, noun) => page.getByRole('searchbox', { name: `Search ${noun}` });
export const search = (page, noun, query) => searchBox(page, noun).fill(query);
export const shownTensor = (page) => page.locator('.heading h2').textContent();
export const asPhone = (page) => page.setViewportSize({ width: 360, height: 700 });

/** Opens a model through the box at the top. */
export async function enter(page, text) {
  await page.getByLabel('Model URL').fill(text);
  await page.keyboard.press('Enter');
}

/** An F32 tensor whose values are `valueAt(flatIndex)`. */
export function tensorOf(name, shape, valueAt) {
  const length = shape.reduce((product, size) => product * size, 1);
  return { name, dtype: 'F32', shape, data: Float32Array.from({ length }, (_, index) => valueAt(index)) };
}

/** Drops files or folders from the disk on the page, through the browser's own input handling. */
export async function drop(page, folder, names) {
  const session = await page.context().newCDPSession(page);
  const data = { items: [], files: names.map((name) => join(folder, name)), dragOperationsMask: 1 };
  for (const type of ['dragEnter', 'dragOver', 'drop'])
    await session.send('Input.dispatchDragEvent', { type, x: 100, y: 20, data });
}

/** Touches the middle of an element, or a point given as fractions of its width and height. */
export async function tap(locator, across = 0.5, down = 0.5) {
  await locator.scrollIntoViewIfNeeded();
  const { x, y, width, height } = await locator.boundingBox();
  const session = await locator.page().context().newCDPSession(locator.page());
  const touchPoints = [{ x: x + across * width, y: y + down * height }];
  await session.send('Input.dispatchTouchEvent', { type: 'touchStart', touchPoints });
  await session.send('Input.dispatchTouchEvent', { type: 'touchEnd', touchPoints: [] });
}

/** Whether all of an element is within the window. */
export function inSight(locator) {
  return locator.evaluate((element) => {
    const { left, top, right, bottom, width } = element.getBoundingClientRect();
    return width > 0 && left >= 0 && top >= -1 && right <= innerWidth && bottom <= innerHeight + 1;
  });
}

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

/** Exports the overview, and gives an object for each line of the file, by the headings in its first. */
export async function exportedCSV(page) {
  const [download] = await Promise.all([page.waitForEvent('download'), button(page, 'Export CSV').click()]);
  const text = new TextDecoder().decode(readFileSync(await download.path()));
  const lines = [[]];
  for (const [, quoted, bare, end] of text.matchAll(/(?:"((?:[^"]|"")*)"|([^",\r]*))(,|\r\n)/gy)) {
    lines.at(-1).push(quoted?.replaceAll('""', '"') ?? bare);
    if (end !== ',') lines.push([]);
  }
  const [headings, ...rows] = lines.slice(0, -1);
  return rows.map((cells) => Object.fromEntries(cells.map((cell, at) => [headings[at], cell])));
}
