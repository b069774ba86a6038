// The heat map with its controls and legend.
import type { TensorLayout } from 'tensorferry/inspect';
import { recallNumbers, remember } from '../ui/address.js';
import { button, type Child, el, fill, onKeys, setAttributes } from '../ui/dom.js';
import { failure } from '../ui/failure.js';
import { debounced } from '../ui/job.js';
import { formatBytes, formatCount } from '../ui/numbers.js';
import { Camera, type Point } from './camera.js';
import type { Field } from './field.js';
import { watchGestures } from './gestures.js';
import { Legend } from './legend.js';
import { paint } from './paint.js';
import { type Download, stepFor, Tiles } from './tiles.js';

const KEYS = 'Arrow keys move the selection; with Shift they pan. Plus and minus zoom, and 0 fits.';

/** Going to a cell zooms in to at least this many pixels a cell. */
export const CLOSE_ZOOM = 12;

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
  readonly #callout = el('span', { class: 'callout', 'aria-hidden': 'true' });
  readonly #readout = el('span', 'readout');
  readonly #legend: Legend;
  readonly #camera: Camera;
  readonly #signal: AbortSignal;
  readonly #onSelect: (cell: Point) => void;
  #tiles: Tiles | undefined;
  #hovered: Point | undefined;
  /** Whether the view was chosen, and so must outlast a change of size. */
  #placed = false;
  #frame = 0;
  readonly #requestSoon = debounced(() => this.#request(), 90);

  constructor(layout: TensorLayout, signal: AbortSignal, onSelect: (cell: Point) => void) {
    this.#camera = new Camera(layout);
    this.#legend = new Legend(signal, () => this.#redraw());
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
      button('−', () => this.#zoom(1 / 2), { class: 'repeats', 'aria-label': 'Zoom out' }),
      button('+', () => this.#zoom(2), { class: 'repeats', 'aria-label': 'Zoom in' }),
      button('Fit', () => this.#zoom(0)),
    );
    this.element = el(
      'div',
      'heat-map',
      el('div', 'canvas', this.#canvas, this.#callout, this.#overlay, el('span', 'keys', KEYS)),
      el(
        'div',
        'footer',
        this.#legend.element,
        el('label', 'row note', 'Contrast', this.#legend.contrast),
        controls,
        this.#readout,
      ),
    );
    this.#listen();
  }

  show(field: Field): void {
    this.#tiles?.stop();
    this.#tiles = new Tiles(field, () => this.#onTiles());
    this.#legend.show(undefined);
    this.#request();
  }

  /** Selects a cell, and moves in on it. */
  goTo(cell: Point): void {
    this.#select(cell);
    this.#camera.set(cell.x + 0.5, cell.y + 0.5, Math.max(this.#camera.zoom, CLOSE_ZOOM));
    this.#moved();
    this.#canvas.scrollIntoView({ block: 'nearest' });
  }

  /** Sets the text beside the selected cell, which stands in for the panels where they are out of sight. */
  label(text: string): void {
    fill(this.#callout, text);
    this.#redraw();
  }

  #listen(): void {
    const signal = this.#signal;
    const observer = new ResizeObserver(() => this.#resize());
    observer.observe(this.#canvas);
    signal.addEventListener('abort', () => {
      observer.disconnect();
      this.#tiles?.stop();
    });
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
    this.#camera.zoomBy(factor, this.cell && this.#camera.pixelOf(this.cell));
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
    const camera = this.#camera;
    // A cell from the address comes into view in a window of any size, and one in view stays there.
    const isFirst = !camera.width;
    const kept = this.cell && (isFirst || camera.pixelOf(this.cell)) && this.cell;
    Object.assign(camera, { width, height });
    if (this.#placed) camera.set(camera.x, camera.y);
    else camera.home(this.#tiles.firstViewRows);
    if (kept && !camera.pixelOf(kept)) camera.set(kept.x + 0.5, kept.y + 0.5);
    if (kept && isFirst) this.#canvas.scrollIntoView({ block: 'nearest' });
    this.#request();
  }

  #request(consented = false): void {
    if (this.#camera.width && !this.#signal.aborted) this.#tiles?.request(this.#camera, this.cell, consented);
  }

  #onTiles(): void {
    const { busy, error, heldBack, range, field } = this.#tiles as Tiles;
    const proceed = () => {
      this.#canvas.focus();
      this.#request(true);
    };
    let message: Child;
    if (error) message = failure(error, proceed);
    else if (heldBack) message = button(offer(heldBack), proceed, { class: 'primary' });
    else if (!busy && field.isDifference && range?.reach === 0)
      message = el('p', 'remark', 'No difference among the finite values drawn here.');
    fill(this.#overlay, message);
    setAttributes(this.element, { 'aria-busy': `${busy}` });
    this.#legend.show(range);
    this.#redraw();
  }

  #redraw(): void {
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      if (this.#tiles) paint(this.#canvas, this.#camera, this.#tiles, this.#legend.scale, this.cell);
      this.#placeCallout();
      this.#describe();
    });
  }

  /** Puts the callout on the side of the cell that has more room. */
  #placeCallout(): void {
    const camera = this.#camera;
    const at = this.cell && camera.pixelOf(this.cell);
    this.#callout.hidden = !at;
    if (!at) return;
    const gap = camera.zoom / 2 + 12;
    const isBelow = at.y < camera.height / 3;
    Object.assign(this.#callout.style, {
      left: `${at.x}px`,
      top: `${at.y + (isBelow ? gap : -gap)}px`,
      translate: `${(-100 * at.x) / camera.width}% ${isBelow ? 0 : -100}%`,
    });
  }

  #describe(): void {
    const cell = this.#hovered;
    const value = cell && this.#tiles?.valueAt(cell);
    const { left, top, right, bottom } = this.#camera.region;
    const step = stepFor(this.#camera);
    const text = cell
      ? `row ${cell.y}, column ${cell.x}${value === undefined ? '' : `: ${this.#tiles?.field.format(value)}`}`
      : `rows ${top}–${bottom - 1}, columns ${left}–${right - 1}${step > 1 ? `, 1 in ${step} of each` : ''}`;
    fill(this.#readout, text);
  }
}
