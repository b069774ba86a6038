import { el, onKeys, setAttributes } from './dom.js';
import { clamp } from './numbers.js';

const ROW_HEIGHT = 26;
/** Browsers cap an element's height. A longer list scrolls more than one pixel for each of the scroll bar's. */
const TALLEST = 8e6;

let listCount = 0;

export interface ListOptions {
  readonly label: string;
  readonly role: 'listbox' | 'tree';
  row(index: number): HTMLElement;
  /** Called on a click, Enter or Space. */
  onChoose?(index: number): void;
}

/** A list of any length, in which only the rows in sight exist. */
export class VirtualList {
  readonly element: HTMLElement;
  /** The row that the keyboard is on. */
  active = 0;
  readonly #options: ListOptions;
  readonly #content = el('div', { role: 'presentation' });
  readonly #id = `list${listCount++}`;
  #rows = new Map<number, HTMLElement>();
  #length = 0;
  #revealPending = false;

  constructor(options: ListOptions) {
    this.#options = options;
    const { role, label } = options;
    this.element = el('div', { class: 'list', role, 'aria-label': label, tabindex: 0 }, this.#content);
    this.element.addEventListener('scroll', () => this.#render());
    new ResizeObserver(() => (this.#revealPending ? this.moveTo(this.active) : this.#render())).observe(
      this.element,
    );
    const page = () => Math.floor(this.element.clientHeight / ROW_HEIGHT) - 1;
    onKeys(this.element, {
      ArrowUp: () => this.moveTo(this.active - 1),
      ArrowDown: () => this.moveTo(this.active + 1),
      PageUp: () => this.moveTo(this.active - page()),
      PageDown: () => this.moveTo(this.active + page()),
      Home: () => this.moveTo(0),
      End: () => this.moveTo(this.#length - 1),
      Enter: () => this.choose(this.active),
      ' ': () => this.choose(this.active),
    });
  }

  /** Draws every row anew. */
  update(length: number): void {
    this.#length = length;
    this.#content.style.height = `${Math.min(length * ROW_HEIGHT, TALLEST)}px`;
    this.#rows.clear();
    this.#render();
  }

  moveTo(index: number): void {
    this.active = Math.max(0, Math.min(index, this.#length - 1));
    const { clientHeight, scrollTop } = this.element;
    this.#revealPending = !clientHeight;
    const top = this.active * ROW_HEIGHT;
    const speed = this.#speed();
    if (clientHeight)
      this.element.scrollTop = clamp(scrollTop, (top + ROW_HEIGHT - clientHeight) / speed, top / speed);
    this.#render();
  }

  choose(index: number): void {
    if (index >= this.#length) return;
    this.moveTo(index);
    this.#options.onChoose?.(index);
  }

  #speed(): number {
    const { clientHeight } = this.element;
    return Math.max(1, (this.#length * ROW_HEIGHT - clientHeight) / (TALLEST - clientHeight));
  }

  #render(): void {
    const { scrollTop, clientHeight } = this.element;
    const top = scrollTop * this.#speed();
    const end = Math.min(this.#length, Math.ceil((top + clientHeight) / ROW_HEIGHT) + 8);
    const rows = new Map<number, HTMLElement>();
    for (let index = Math.max(0, Math.floor(top / ROW_HEIGHT) - 8); index < end; index++) {
      const row = this.#rows.get(index) ?? this.#makeRow(index);
      row.style.top = `${scrollTop + index * ROW_HEIGHT - top}px`;
      row.classList.toggle('active', index === this.active);
      rows.set(index, row);
    }
    const shown = [...rows.values()];
    const { children } = this.#content;
    // Putting the same rows back would lose a click or a text selection in progress.
    if (shown.length !== children.length || shown.some((row, at) => row !== children[at])) {
      this.#content.replaceChildren(...shown);
    }
    this.#rows = rows;
    setAttributes(this.element, { 'aria-activedescendant': rows.get(this.active)?.id });
  }

  #makeRow(index: number): HTMLElement {
    const row = this.#options.row(index);
    const inTree = this.#options.role === 'tree';
    setAttributes(row, { id: `${this.#id}-${index}`, role: inTree ? 'treeitem' : 'option' });
    if (!inTree) setAttributes(row, { 'aria-posinset': index + 1, 'aria-setsize': this.#length });
    row.addEventListener('click', () => this.choose(index));
    return row;
  }
}
