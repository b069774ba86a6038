// A bar chart whose bars can be read by mouse, touch and keyboard.
import { type Child, el, fill, onKeys, setAttributes } from './dom.js';
import { clamp } from './numbers.js';

export interface Bar {
  /** From 0 to 1. */
  readonly height: number;
  readonly tone: 'below' | 'above' | 'bad';
  /** What the bar stands for, shown while it is chosen or pointed at. */
  describe(): Child[];
}

/** `ticks` are spread along the foot of the chart. The tallest bar is the one chosen at first. */
export function barChart(label: string, bars: readonly Bar[], ticks: readonly string[]): HTMLElement {
  const last = bars.length - 1;
  const columns = bars.map(({ height, tone }) => {
    const column = el('span', tone);
    column.style.setProperty('--height', `${100 * height}%`);
    column.classList.toggle('zero', !height);
    return column;
  });
  const chart = el(
    'div',
    { class: 'bars', role: 'slider', tabindex: 0, 'aria-label': label, 'aria-valuemax': last },
    ...columns,
  );
  const reading = el('p', 'reading');
  const tallest = Math.max(...bars.map(({ height }) => height));
  let chosen = bars.findIndex(({ height }) => height === tallest);

  function show(index: number) {
    for (const [at, column] of columns.entries()) column.classList.toggle('current', at === index);
    fill(reading, ...(bars[index]?.describe() ?? []));
    setAttributes(chart, { 'aria-valuenow': index, 'aria-valuetext': reading.textContent });
  }

  function choose(index: number) {
    chosen = clamp(index, 0, last);
    show(chosen);
  }

  function point({ clientX, buttons }: PointerEvent) {
    const { left, width } = chart.getBoundingClientRect();
    const index = clamp(Math.floor(((clientX - left) / width) * bars.length), 0, last);
    if (buttons) choose(index);
    else show(index);
  }

  chart.addEventListener('pointerdown', point);
  chart.addEventListener('pointermove', point);
  chart.addEventListener('pointerleave', () => show(chosen));
  onKeys(chart, {
    ArrowLeft: () => choose(chosen - 1),
    ArrowRight: () => choose(chosen + 1),
    Home: () => choose(0),
    End: () => choose(last),
  });
  show(chosen);
  const axis = el('div', 'axis note', ...ticks.map((tick) => el('span', {}, tick)));
  return el('figure', 'bar-chart', chart, axis, el('figcaption', {}, reading));
}
