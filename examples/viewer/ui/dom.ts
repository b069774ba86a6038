// Builds elements. Every string becomes a text node, so nothing from a file is ever parsed as markup.

export type Child = Node | string | false | undefined;
type Attributes = Record<string, string | number | boolean | undefined>;

/** Controls, line breaks and format characters such as those that reverse the direction of text. */
const UNSEEN = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;
const SHORT_ESCAPES: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };
const LONGEST_LINE = 2000;

/** One line in which no character can hide or disguise another. */
export function visible(text: string): string {
  const half = LONGEST_LINE / 2;
  const line = text.length > LONGEST_LINE ? `${text.slice(0, half)}…${text.slice(-half)}` : text;
  return line.replace(
    UNSEEN,
    (found) => SHORT_ESCAPES[found] ?? `\\u{${found.codePointAt(0)?.toString(16)}}`,
  );
}

export function fill(parent: Element, ...children: Child[]): void {
  parent.replaceChildren();
  for (const child of children) if (child) parent.append(typeof child === 'string' ? visible(child) : child);
}

/** Fills an element that may hold the focus, which then goes to its first button, or to itself. */
export function replace(parent: HTMLElement, ...children: Child[]): void {
  const hadFocus = parent.contains(document.activeElement);
  fill(parent, ...children);
  if (hadFocus) (parent.querySelector('button') ?? parent).focus();
}

export function setAttributes(element: Element, attributes: Attributes): void {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === undefined || value === false) element.removeAttribute(name);
    else element.setAttribute(name, value === true ? '' : visible(`${value}`));
  }
}

/** An element with the given class, or attributes, and children. */
export function el<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: string | Attributes = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  setAttributes(element, typeof attributes === 'string' ? { class: attributes } : attributes);
  fill(element, ...children);
  return element;
}

export function button(label: string, onClick: () => void, attributes: Attributes = {}): HTMLButtonElement {
  const element = el('button', { type: 'button', ...attributes }, label);
  element.addEventListener('click', onClick);
  return element;
}

/**
 * Makes a double click on a button one press, unless the button has the class `repeats`. Otherwise its second
 * half would land on the Cancel that the first put there.
 */
export function ignoreDoubleClicks(): void {
  const onClick = (event: MouseEvent) => {
    if (event.detail < 2 || !(event.target as Element).closest('button:not(.repeats)')) return;
    event.preventDefault();
    event.stopPropagation();
  };
  document.addEventListener('click', onClick, { capture: true });
}

export function onSubmit(form: HTMLFormElement, action: () => void): HTMLFormElement {
  form.addEventListener('submit', (event) => {
    event.preventDefault();
    action();
  });
  return form;
}

/** Runs the action for a key, if there is one, in place of what the browser would do. */
export function onKeys(target: HTMLElement, actions: Record<string, (event: KeyboardEvent) => void>): void {
  target.addEventListener('keydown', (event) => {
    const action = actions[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action(event);
  });
}

/** A name that loses its start when it does not fit, since names differ at their ends. */
export const nameLabel = (name: string, className = 'name') =>
  el('span', `${className} keeps-end`, el('bdi', { dir: 'ltr' }, name));

export const note = (...children: Child[]) => el('p', 'note', ...children);

export const section = (title: string, ...children: Child[]) =>
  el('section', { 'aria-label': title }, el('h3', {}, title), ...children);

/** A table of names and values, without the names that have none. */
export function facts(entries: Record<string, Child>): HTMLElement {
  const rows = Object.entries(entries).filter(([, value]) => value);
  return el('dl', 'facts', ...rows.flatMap(([name, value]) => [el('dt', {}, name), el('dd', {}, value)]));
}
