// The colour scale as the visitor sees and adjusts it.
import { recall, remember } from '../ui/address.js';
import { el, fill } from '../ui/dom.js';
import { formatValue } from '../ui/numbers.js';
import { ColourScale, darkScheme } from './colours.js';
import type { Range } from './range.js';

export class Legend {
  readonly element = el('div', { class: 'legend', role: 'group', 'aria-label': 'Colour scale' });
  /** Each unit halves the reach of the colours. */
  readonly contrast = el('input', {
    type: 'range',
    min: -4,
    max: 4,
    step: 0.25,
    value: recall('contrast') ?? 0,
  });
  scale: ColourScale | undefined;
  #range: Range | undefined;

  constructor(
    signal: AbortSignal,
    readonly onChange: () => void,
  ) {
    darkScheme.addEventListener('change', () => this.#recolour(), { signal });
    this.contrast.addEventListener('input', () => {
      remember({ contrast: this.contrast.valueAsNumber ? this.contrast.value : undefined });
      this.#recolour();
    });
  }

  show(range: Range | undefined): void {
    if (range === this.#range) return;
    this.#range = range;
    this.#recolour();
  }

  #recolour(): void {
    const range = this.#range;
    const reach = Math.min((range?.reach || 1) / 2 ** this.contrast.valueAsNumber, Number.MAX_VALUE);
    this.scale = range && new ColourScale({ centre: range.centre, reach });
    fill(this.element, ...(this.scale ? rampWithTicks(this.scale) : []));
    this.onChange();
  }
}

function rampWithTicks({ stops, ticks, digits }: ColourScale): HTMLElement[] {
  const ramp = el('div', { class: 'ramp', title: 'NaN and infinities are magenta' });
  ramp.style.backgroundImage = `linear-gradient(to right, ${stops.join()})`;
  return [ramp, ...ticks.map((value) => el('span', {}, formatValue(value, digits)))];
}
