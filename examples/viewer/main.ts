// Opens what the address, the URL box or a drop names, and shows it.
import { acceptDrops, acceptPicks } from './open/files.js';
import { readLink } from './open/link.js';
import { openFailure } from './open/open-failure.js';
import { type Opened, open } from './open/opened.js';
import { ChoiceNeeded, fieldsOf, othersBeside, type Source } from './open/source.js';
import { tokenButtons } from './ui/access.js';
import { type Key, pushAddress, readAddress, recall } from './ui/address.js';
import { button, type Child, el, fill, ignoreDoubleClicks, note, visible } from './ui/dom.js';
import { latest } from './ui/job.js';
import { outageNotice } from './ui/outage.js';
import { onText } from './ui/text-form.js';
import { workspace } from './workspace.js';

const SAMPLE = 'sample.gguf';
const TITLE = document.title;

const byId = <Type extends HTMLElement>(id: string) => document.getElementById(id) as Type;
const main = byId('main');
const urlBox = byId<HTMLInputElement>('url');
const filePicker = byId<HTMLInputElement>('files');
const nextSignal = latest();
/** Shows the tab that the address names, while a model is open. */
let followTab: (() => void) | undefined;

/** Closes the model that is open or opening, and shows a notice. The signal aborts at the next notice. */
function showNotice(title: string, ...children: Child[]): AbortSignal {
  followTab = undefined;
  document.title = TITLE;
  urlBox.value = recall('url') ?? '';
  fill(
    main,
    el('div', 'notice', el('h1', {}, title), ...children, note(el('a', { href: '?' }, 'Open the sample'))),
  );
  return nextSignal();
}

function showFailure(error: unknown, source?: Source): void {
  const title = error instanceof ChoiceNeeded ? 'Choose a model' : 'The model could not be opened';
  showNotice(title, openFailure(error, source, visit));
}

function sampleCredit(): HTMLElement {
  return note(
    'Corners of some weights of ',
    el('a', { href: 'https://huggingface.co/HuggingFaceTB/SmolLM2-135M-Instruct' }, 'SmolLM2-135M-Instruct'),
    ' by Hugging Face (',
    el('a', { href: 'https://www.apache.org/licenses/LICENSE-2.0' }, 'Apache License 2.0'),
    '), cut and quantized by ggml. Not a model that can be run.',
  );
}

function remarksOn({ model }: Opened, source: Source): Child[] {
  const others = othersBeside(model, source);
  return [
    source.from === SAMPLE && sampleCredit(),
    others && note(button('List the models there', () => visit(others), { class: 'link' })),
    source.partial && el('p', 'warning', 'Opened in part: the tensors of missing files are not listed.'),
  ];
}

async function show(source: Source): Promise<void> {
  const retry = () => show(source);
  const cancel = () => showNotice('Opening was cancelled', el('p', {}, button('Try again', retry)));
  const signal = showNotice(
    'Reading the header…',
    el('div', 'row', el('progress', { 'aria-label': 'Opening' }), button('Cancel', cancel)),
  );
  main.firstElementChild?.classList.add('appear-late');
  try {
    const opened = await open(source, signal);
    document.title = `${visible(opened.fileName)} · ${TITLE}`;
    const view = workspace(opened, remarksOn(opened, source));
    followTab = view.followTab;
    fill(main, view.element);
  } catch (error) {
    if (!signal.aborted) showFailure(error, source);
  }
}

/** Opens a model in a new history entry. The one that the address already names keeps its entry and its view. */
function visit(source: Source): void {
  const fields = fieldsOf(source);
  if (Object.entries(fields).some(([key, value]) => recall(key as Key) !== value)) pushAddress(fields);
  show(source);
}

/** The address may settle which variant was meant, when the files are the ones that it asks for. */
function visitFiles(files: File[]): void {
  const asked = !followTab && fieldsOf({ from: files }).files === recall('files');
  visit(asked ? addressed(files) : { from: files });
}

const addressed = (from: Source['from']): Source => ({
  from,
  variant: recall('variant'),
  partial: !!recall('partial'),
});

function followAddress(): void {
  if (!readAddress()) followTab?.();
  else if (recall('files')) {
    showNotice(
      'Choose the files again',
      el(
        'p',
        {},
        `This view was of ${recall('files')} on your computer, which a page cannot open by itself.`,
      ),
      el(
        'p',
        {},
        button('Choose them…', () => filePicker.click(), { class: 'primary' }),
        ' or drop them here.',
      ),
    );
  } else show(addressed(recall('url') || SAMPLE));
}

ignoreDoubleClicks();
main.after(outageNotice);
byId('open').after(tokenButtons);
onText(byId('open'), urlBox, (text) => visit({ from: readLink(text) }));
byId('choose').addEventListener('click', () => filePicker.click());
acceptPicks(filePicker, visitFiles);
acceptDrops(visitFiles, showFailure);
addEventListener('popstate', followAddress);
followAddress();
