// The heat map with its controls and legend.
import type { TensorLayout } from 'tensorferry/inspect';
import { recallNumbers, remember } from '../ui/address.js';
import { button, type Child, el, fill, onKeys, setAttributes } from '../ui/dom.js';
import { failure } from '../ui/failure.js';
import { debounced } from '../ui/job.js';
import { clamp, formatBytes, formatCount, formatExact, formatValue } from '../ui/numbers.js';
import { Camera, type Point } from './camera.js';
import { ColourScale, darkScheme, rangeOf } from './colours.js';
import type { Field } from './field.js';
import { watchGestures } from './gestures.js';
import { paint } from './paint.js';
import { type Download, stepFor, Tiles } from './tiles.js';

const KEYS = 'Arrow keys move the selection; with Shift they pan. Plus and minus zoom, and 0 fits.';

function offer({ bytes, requests }: Download): string {
  const how = requests > 1 ? ` in ${formatCount(requests)} requests` : '';
  return `Read this view (downloads ${formatBytes(bytes)}${how})`;
}

export class HeatMap {
  readonly element: HTMLElement;
  /** The selected cell. */
  cell: Point | undefined;
  readonly #canvas = el('canvas', { tabindex: 0, role: 'application', 'aria-label': `Heat map. ${KEYS}` });
  readonly #overlay = el('div', 'overlay');
  readonly #legend = el('div', { class: 'legend', role: 'group', 'aria-label': 'Colour scale' });
  readonly #readout = el('span', 'readout');
  readonly #contrast = el('input', { type: 'range', min: -4, max: 4, step: 0.25, value: 0 });
  readonly #camera: Camera;
  readonly #signal: AbortSignal;
  readonly #onSelect: (cell: Point) => void;
  #tiles: Tiles | undefined;
  #scale: ColourScale | undefined;
  #hovered: Point | undefined;
  /** Whether the view was chosen, and so must outlast a change of size. */
  #placed = false;
  #frame = 0;
  readonly #requestSoon = debounced(() => this.#request(), 90);

  constructor(layout: TensorLayout, signal: AbortSignal, onSelect: (cell: Point) => void) {
    this.#camera = new Camera(layout);
    this.#signal = signal;
    this.#onSelect = onSelect;
    const [x, y, zoom] = recallNumbers('view', 3) ?? [];
    this.#placed = zoom !== undefined;
    if (this.#placed) Object.assign(this.#camera, { x, y, zoom });
    const [column = -1, row = -1] = recallNumbers('cell', 2) ?? [];
    this.cell = this.#inside({ x: column, y: row });

    const controls = el(
      'div',
      'zoom',
      button('−', () => this.#zoom(1 / 2), { 'aria-label': 'Zoom out' }),
      button('+', () => this.#zoom(2), { 'aria-label': 'Zoom in' }),
      button('Fit', () => this.#zoom(0)),
    );
    this.element = el(
      'div',
      'heat-map',
      el('div', 'canvas', this.#canvas, this.#overlay, el('span', 'keys', KEYS)),
      el(
        'div',
        'footer',
        this.#legend,
        el('label', 'row note', 'Contrast', this.#contrast),
        controls,
        this.#readout,
      ),
    );
    this.#listen();
  }

  show(field: Field): void {
    this.#tiles?.stop();
    this.#tiles = new Tiles(field, () => this.#onTiles());
    this.#scale = undefined;
    this.#request();
  }

  #listen(): void {
    const signal = this.#signal;
    const observer = new ResizeObserver(() => this.#resize());
    observer.observe(this.#canvas);
    signal.addEventListener('abort', () => {
      observer.disconnect();
      this.#tiles?.stop();
    });
    darkScheme.addEventListener('change', () => this.#recolour(), { signal });
    this.#contrast.addEventListener('input', () => this.#recolour());
    const cellAt = (pixel?: Point) => pixel && this.#inside(this.#camera.toCell(pixel));
    watchGestures(this.#canvas, this.#camera, {
      onMove: () => this.#moved(),
      onPick: (pixel) => this.#select(cellAt(pixel)),
      onHover: (pixel) => {
        this.#hovered = cellAt(pixel);
        this.#describe();
      },
    });
    onKeys(this.#canvas, {
      ArrowLeft: (event) => this.#arrow(event, -1, 0),
      ArrowRight: (event) => this.#arrow(event, 1, 0),
      ArrowUp: (event) => this.#arrow(event, 0, -1),
      ArrowDown: (event) => this.#arrow(event, 0, 1),
      '+': () => this.#zoom(2),
      '=': () => this.#zoom(2),
      '-': () => this.#zoom(1 / 2),
      '0': () => this.#zoom(0),
    });
  }

  #inside({ x, y }: Point): Point | undefined {
    const { width, height } = this.#camera.layout;
    return x >= 0 && y >= 0 && x < width && y < height ? { x: Math.floor(x), y: Math.floor(y) } : undefined;
  }

  #select(cell: Point | undefined): void {
    if (!cell) return;
    this.cell = cell;
    remember({ cell: `${cell.x},${cell.y}` });
    this.#onSelect(cell);
    this.#redraw();
  }

  #arrow({ shiftKey }: KeyboardEvent, right: number, down: number): void {
    const camera = this.#camera;
    if (shiftKey) camera.pan((right * camera.width) / 4, (down * camera.height) / 4);
    else {
      const { cell } = this;
      this.#select(this.#inside(cell ? { x: cell.x + right, y: cell.y + down } : camera));
      if (this.cell) camera.reveal(this.cell);
    }
    this.#moved();
  }

  /** Zooms around the selected cell where it is in sight. A factor of 0 fits the slice. */
  #zoom(factor: number): void {
    const camera = this.#camera;
    const at = this.cell && camera.toPixel({ x: this.cell.x + 0.5, y: this.cell.y + 0.5 });
    const inSight = at && at.x === clamp(at.x, 0, camera.width) && at.y === clamp(at.y, 0, camera.height);
    camera.zoomBy(factor, inSight ? at : undefined);
    this.#moved();
  }

  #moved(): void {
    const { x, y, zoom } = this.#camera;
    this.#placed = true;
    this.#hovered = undefined;
    remember({ view: [x.toFixed(2), y.toFixed(2), zoom.toPrecision(4)].map(Number).join() });
    this.#requestSoon();
    this.#redraw();
  }

  #resize(): void {
    const { clientWidth: width, clientHeight: height } = this.#canvas;
    if (!width || !height || !this.#tiles) return;
    const camera = Object.assign(this.#camera, { width, height });
    if (this.#placed) camera.set(camera.x, camera.y);
    else camera.home(this.#tiles.firstViewRows);
    this.#request();
  }

  #request(consented = false): void {
    if (this.#camera.width && !this.#signal.aborted) this.#tiles?.request(this.#camera, consented);
  }

  #onTiles(): void {
    const { busy, error, heldBack, first } = this.#tiles as Tiles;
    const proceed = () => {
      this.#canvas.focus();
      this.#request(true);
    };
    let message: Child;
    if (error) message = failure(error, button('Try again', proceed));
    else if (heldBack) message = button(offer(heldBack), proceed, { class: 'primary' });
    fill(this.#overlay, message);
    setAttributes(this.element, { 'aria-busy': `${busy}` });
    if (first && !this.#scale) this.#recolour();
    this.#redraw();
  }

  #recolour(): void {
    const first = this.#tiles?.first;
    if (!first) return;
    const { centre, reach } = rangeOf(first);
    const scale = new ColourScale({ centre, reach: reach / 2 ** this.#contrast.valueAsNumber });
    this.#scale = scale;
    const ramp = el('div', { class: 'ramp', title: 'NaN and infinities are magenta' });
    ramp.style.backgroundImage = `linear-gradient(to right, ${scale.stops.join()})`;
    const ticks = [scale.low, centre, scale.high].map((value) =>
      el('span', {}, formatValue(value, centre ? 4 : 3)),
    );
    fill(this.#legend, ramp, ...ticks);
    this.#redraw();
  }

  #redraw(): void {
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      if (this.#tiles) paint(this.#canvas, this.#camera, this.#tiles, this.#scale, this.cell);
      this.#describe();
    });
  }

  #describe(): void {
    const cell = this.#hovered;
    const value = cell && this.#tiles?.valueAt(cell);
    const { left, top, right, bottom } = this.#camera.region;
    const step = stepFor(this.#camera);
    const text = cell
      ? `row ${cell.y}, column ${cell.x}${value === undefined ? '' : `: ${formatExact(value)}`}`
      : `rows ${top}–${bottom - 1}, columns ${left}–${right - 1}${step > 1 ? `, 1 in ${step} of each` : ''}`;
    fill(this.#readout, text);
  }
}
