import { el, onKeys, setAttributes } from './dom.js';
import { clamp } from './numbers.js';

const ROW_HEIGHT = 26;
/** Browsers cap an element's height. A longer list scrolls more than one pixel for each of the scroll bar's. */
const TALLEST = 8e6;

const ROW_ROLES = { listbox: 'option', tree: 'treeitem', grid: 'row' };

let listCount = 0;

export interface ListOptions {
  readonly label: string;
  readonly role: keyof typeof ROW_ROLES;
  /** Stays above the rows, and scrolls sideways with them. */
  readonly header?: HTMLElement;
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
    const { role, label, header } = options;
    this.element = el(
      'div',
      { class: 'list', role, 'aria-label': label, tabindex: 0 },
      header,
      this.#content,
    );
    // Enter and Space belong to the header's own buttons.
    header?.addEventListener('keydown', (event) => event.stopPropagation());
    this.element.addEventListener('scroll', () => this.#render());
    new ResizeObserver(() => (this.#revealPending ? this.moveTo(this.active) : this.#render())).observe(
      this.element,
    );
    const page = () => Math.floor(this.#height / ROW_HEIGHT) - 1;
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
    if (this.#options.role === 'grid') setAttributes(this.element, { 'aria-rowcount': length + 1 });
    this.#rows.clear();
    this.#render();
  }

  moveTo(index: number): void {
    this.active = Math.max(0, Math.min(index, this.#length - 1));
    const { scrollTop } = this.element;
    const height = this.#height;
    this.#revealPending = !height;
    const top = this.active * ROW_HEIGHT;
    const speed = this.#speed();
    if (height) this.element.scrollTop = clamp(scrollTop, (top + ROW_HEIGHT - height) / speed, top / speed);
    this.#render();
  }

  choose(index: number): void {
    if (index >= this.#length) return;
    this.moveTo(index);
    this.#options.onChoose?.(index);
  }

  /** Of the part in which rows are seen; 0 while the list is hidden. */
  get #height(): number {
    return this.element.clientHeight - (this.#options.header?.offsetHeight ?? 0);
  }

  #speed(): number {
    return Math.max(1, (this.#length * ROW_HEIGHT - this.#height) / (TALLEST - this.#height));
  }

  #render(): void {
    const { scrollTop } = this.element;
    const top = scrollTop * this.#speed();
    const end = Math.min(this.#length, Math.ceil((top + this.#height) / ROW_HEIGHT) + 8);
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
    const { role } = this.#options;
    setAttributes(row, { id: `${this.#id}-${index}`, role: ROW_ROLES[role] });
    if (role === 'grid') setAttributes(row, { 'aria-rowindex': index + 2 });
    if (role === 'listbox') setAttributes(row, { 'aria-posinset': index + 1, 'aria-setsize': this.#length });
    row.addEventListener('click', () => this.choose(index));
    return row;
  }
}
