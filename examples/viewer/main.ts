// Opens what the address, the URL box or a drop names, and shows it.
import { headersFor, tokenForm } from './open/access.js';
import { acceptDrops, acceptPicks } from './open/files.js';
import { type HubModel, isRepository, listRepository } from './open/hub.js';
import { open, type Source } from './open/opened.js';
import { navigate, readAddress, recall, remember } from './ui/address.js';
import { button, type Child, el, fill, note, onSubmit, visible } from './ui/dom.js';
import { failure } from './ui/failure.js';
import { latest } from './ui/job.js';
import { formatBytes } from './ui/numbers.js';
import { workspace } from './workspace.js';

const SAMPLE = 'sample.gguf';
const TITLE = document.title;

const byId = <Type extends HTMLElement>(id: string) => document.getElementById(id) as Type;
const main = byId('main');
const urlBox = byId<HTMLInputElement>('url');
const filePicker = byId<HTMLInputElement>('files');
const nextSignal = latest();

function showNotice(title: string, ...children: Child[]): void {
  fill(
    main,
    el('div', 'notice', el('h1', {}, title), ...children, note(el('a', { href: '?' }, 'Open the sample'))),
  );
}

function showFailure(error: unknown, ...actions: Child[]): void {
  showNotice('The model could not be opened', failure(error, ...actions));
}

function showChoices(models: HubModel[]): void {
  const choices = models.map(({ path, url, size }) =>
    el(
      'li',
      'row',
      button(path, () => visit(url), { class: 'link' }),
      note(formatBytes(size)),
    ),
  );
  showNotice('Choose a model', el('ul', 'choices', ...choices));
}

async function show(source: Source): Promise<void> {
  const signal = nextSignal();
  urlBox.value = typeof source === 'string' && source !== SAMPLE ? source : '';
  document.title = TITLE;
  fill(
    main,
    el('div', 'notice appear-late', note('Reading the header…'), el('progress', { 'aria-label': 'Opening' })),
  );
  try {
    if (typeof source === 'string' && isRepository(source)) {
      const models = await listRepository(source, { signal, headers: headersFor(source) });
      if (models.length > 1) return showChoices(models);
      const { url } = models[0] as HubModel;
      remember({ url });
      return await show(url);
    }
    const opened = await open(source, signal);
    document.title = `${visible(opened.fileName)} · ${TITLE}`;
    fill(main, workspace(opened, source === SAMPLE));
  } catch (error) {
    const retry = () => show(source);
    if (!signal.aborted) showFailure(error, tokenForm(error, source, retry) ?? button('Try again', retry));
  }
}

function visit(source: Source): void {
  navigate(source);
  show(source);
}

function followAddress(): void {
  readAddress();
  show(recall('url') || SAMPLE);
}

onSubmit(byId('open'), () => visit(urlBox.value.trim()));
byId('choose').addEventListener('click', () => filePicker.click());
acceptPicks(filePicker, visit);
acceptDrops(visit, (error) => {
  nextSignal();
  showFailure(error);
});
addEventListener('popstate', followAddress);
followAddress();
