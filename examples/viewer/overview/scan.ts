// Reads every tensor of a model, or of two, and keeps the rows that are done if it is stopped.
import type { ModelTensor } from 'tensorferry';
import { diffModels, planDiff, planScan, type SkippedTensor, scanModel } from 'tensorferry/inspect';
import type { Opened } from '../open/opened.js';
import { button, type Child, el, replace } from '../ui/dom.js';
import { failure } from '../ui/failure.js';
import { latest, paced, type Transfer } from '../ui/job.js';
import { counted, formatBytes } from '../ui/numbers.js';
import { progressMeter } from '../ui/progress.js';
import type { Row } from './columns.js';

export class Scan {
  readonly rows: Row[] = [];
  /** Tensors that turned out to be unreadable only when they were read. */
  readonly failed: SkippedTensor[] = [];
  /** What the headers tell of the whole scan. */
  readonly plan;
  readonly #places: Map<string, number>;

  constructor(
    readonly own: Opened,
    readonly other?: Opened,
  ) {
    this.plan = this.#planRest();
    this.#places = new Map([...own.model.tensors.keys()].map((name, place) => [name, place]));
  }

  get isDone(): boolean {
    return this.rows.length + this.failed.length >= this.plan.tensorCount;
  }

  /** How many of the first model's tensors get no row. */
  get leftOut(): number {
    return this.own.model.tensors.size - this.plan.tensorCount + this.failed.length;
  }

  /** What is left to do, and what that costs. */
  get offer(): string {
    const { own, other, rows } = this;
    const { tensorCount, fetchBytes, fetchBytesB } = rows.length ? this.#planRest() : this.plan;
    const downloaded = (own.remote ? fetchBytes : 0) + (other?.remote ? fetchBytesB : 0);
    const cost = downloaded
      ? `downloads ${formatBytes(downloaded)}`
      : `reads ${formatBytes(fetchBytes + fetchBytesB)} from this computer`;
    return `${other ? 'Compare' : 'Scan'} ${counted(tensorCount, rows.length ? 'more tensor' : 'tensor')} (${cost})`;
  }

  /** Puts the rows, which come as their bytes arrive, in the model's order. */
  sortRows(): void {
    const place = ({ name }: Row) => this.#places.get(name) as number;
    this.rows.sort((a, b) => place(a) - place(b));
  }

  /** Reads the tensors that have no row yet. */
  async run(transfer: Transfer, onRow: () => void): Promise<void> {
    const { own, other, rows } = this;
    const onTensor = (row: Row) => {
      if (transfer.signal.aborted) return;
      rows.push(row);
      onRow();
    };
    const options = { ...transfer, filter: this.#rest(), onTensor };
    const { skipped } = await (other
      ? diffModels(own.model, other.model, options)
      : scanModel(own.model, options));
    const foreseen = new Set(this.plan.skipped.map(({ name }) => name));
    for (const tensor of skipped) if (!foreseen.has(tensor.name)) this.failed.push(tensor);
  }

  #rest(): (tensor: ModelTensor) => boolean {
    const done = new Set(this.rows.map(({ name }) => name));
    return ({ name }) => !done.has(name);
  }

  #planRest() {
    const options = { filter: this.#rest() };
    if (this.other) return planDiff(this.own.model, this.other.model, options);
    return { ...planScan(this.own.model, options), fetchBytesB: 0 };
  }
}

/** The button that starts a scan and says what it costs, and then its progress. It calls `onRows` at first too. */
export function scanControls(scan: Scan, parent: AbortSignal, onRows: () => void): HTMLElement {
  const element = el('div', { class: 'scan', tabindex: -1 });
  const nextSignal = latest(parent);

  function wait(outcome?: Child) {
    nextSignal();
    onRows();
    replace(element, !scan.isDone && button(scan.offer, start, { class: 'primary' }), outcome);
  }

  async function start() {
    const signal = nextSignal();
    const { element: meter, onProgress } = progressMeter('Scan progress');
    replace(
      element,
      el(
        'div',
        'row',
        meter,
        button('Cancel', () => wait()),
      ),
    );
    const outcome = await scan
      .run({ signal, onProgress }, paced(onRows))
      .catch((error) => failure(error, start));
    if (!signal.aborted) wait(outcome || undefined);
  }

  wait();
  return element;
}
