// A second model to compare with, and the controls that open and remove it.
import { recall, remember } from '../ui/address.js';
import { button, type Child, el, fill, nameLabel, note } from '../ui/dom.js';
import { latest } from '../ui/job.js';
import { onText, textBox } from '../ui/text-form.js';
import { acceptPicks } from './files.js';
import { readLink } from './link.js';
import { openFailure } from './open-failure.js';
import { type Opened, open } from './opened.js';
import { fieldsOf, type Source } from './source.js';

/** With a `source` but neither of the other two, it is still opening. */
interface State {
  readonly source?: Source;
  readonly other?: Opened;
  readonly error?: unknown;
}

export class Comparison {
  #state: State = {};
  readonly #changes = new EventTarget();
  readonly #nextSignal: () => AbortSignal;

  /** Opens the model that the address names, if any. */
  constructor(closed: AbortSignal) {
    this.#nextSignal = latest(closed);
    const from = recall('compare');
    if (from) this.#open({ from, variant: recall('compare-variant'), partial: !!recall('compare-partial') });
  }

  /** Calls `listener` now, and then whenever the second model comes or goes. */
  watch(signal: AbortSignal, listener: (other: Opened | undefined) => void): void {
    let known = this.#state.other;
    listener(known);
    this.#onChange(signal, () => {
      if (known === this.#state.other) return;
      known = this.#state.other;
      listener(known);
    });
  }

  /** Controls for the second model. Each view has its own, and all show the same. */
  picker(signal: AbortSignal): HTMLElement {
    const element = el('div', { class: 'picker', tabindex: -1 });
    const url = textBox('URL to compare with', 'Other model’s link');
    const files = el('input', { type: 'file', multiple: true, hidden: true });
    const form = el('form', 'row', url, el('button', {}, 'Compare'));
    onText(form, url, (text) => this.#open({ from: readLink(text) }));
    acceptPicks(files, (from) => this.#open({ from }));
    const choose = button('choose its files', () => files.click(), { class: 'link' });
    const offer = el('div', 'offer', form, note('Or ', choose, '.'), files);
    const update = () => {
      const hadFocus = element.contains(document.activeElement);
      url.value = recall('compare') ?? url.value;
      fill(element, ...this.#controls(offer));
      if (hadFocus) element.focus();
    };
    update();
    this.#onChange(signal, update);
    return element;
  }

  #controls(offer: HTMLElement): Child[] {
    const { source, other, error } = this.#state;
    if (!source) return [offer];
    if (error) return [offer, openFailure(error, source, (chosen) => this.#open(chosen))];
    const what = other ? nameLabel(other.fileName) : el('progress', { 'aria-label': 'Opening' });
    const remove = () => {
      this.#nextSignal();
      this.#set({});
    };
    return [el('div', 'row', what, button(other ? 'Remove' : 'Cancel', remove))];
  }

  #onChange(signal: AbortSignal, listener: () => void): void {
    this.#changes.addEventListener('change', listener, { signal });
  }

  #set(state: State): void {
    this.#state = state;
    const { url, variant, partial } = state.source ? fieldsOf(state.source) : {};
    remember({ compare: url, 'compare-variant': url && variant, 'compare-partial': url && partial });
    this.#changes.dispatchEvent(new Event('change'));
  }

  async #open(source: Source): Promise<void> {
    const signal = this.#nextSignal();
    this.#set({ source });
    const outcome = await open(source, signal).then(
      (other) => ({ other }),
      (error) => ({ error }),
    );
    if (!signal.aborted) this.#set({ source, ...outcome });
  }
}
