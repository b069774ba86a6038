import { recall, remember } from './address.js';
import { button, el, onKeys, setAttributes } from './dom.js';

export interface Tab {
  readonly id: string;
  readonly label: string;
  /** Called when the tab is first shown. */
  build(): HTMLElement;
}

/** Tabs, of which the address names the current one. Where it names none, that is `home`. */
export function tabs(pages: readonly Tab[], home: string) {
  const entries = pages.map((page) => ({
    page,
    tab: button(page.label, () => show(page.id), { role: 'tab', 'aria-controls': `panel-${page.id}` }),
    panel: el('div', { role: 'tabpanel', id: `panel-${page.id}`, 'aria-label': page.label }),
  }));
  let current = 0;

  function show(id: string | undefined) {
    const shown = pages.some((page) => page.id === id) ? id : home;
    current = pages.findIndex((page) => page.id === shown);
    entries.forEach(({ page, tab, panel }, index) => {
      const selected = index === current;
      setAttributes(tab, { 'aria-selected': `${selected}`, tabindex: selected ? 0 : -1 });
      panel.hidden = !selected;
      if (selected && !panel.firstChild) panel.append(page.build());
    });
    remember({ tab: shown === home ? undefined : shown });
  }

  function step(by: number) {
    show(pages.at((current + by) % pages.length)?.id);
    entries[current]?.tab.focus();
  }

  const list = el('div', { role: 'tablist', 'aria-label': 'Views' }, ...entries.map(({ tab }) => tab));
  onKeys(list, { ArrowLeft: () => step(-1), ArrowRight: () => step(1) });
  show(recall('tab'));
  return { element: el('div', 'tabs', list, ...entries.map(({ panel }) => panel)), show };
}
