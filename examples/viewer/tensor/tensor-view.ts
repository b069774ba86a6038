// Everything about one tensor: heading, slice picker, heat map and side panels.
import { TensorFerryError } from 'tensorferry';
import { storedSize, tensorLayout } from 'tensorferry/inspect';
import type { Comparison } from '../open/comparison.js';
import { typeName, valueCount } from '../open/opened.js';
import { recallNumbers, remember } from '../ui/address.js';
import { type Child, el, fill, note, section } from '../ui/dom.js';
import { failure } from '../ui/failure.js';
import { debounced, latest, meteredJob, pause } from '../ui/job.js';
import { clamp, formatBytes, formatCount, formatShape, formatValue, joined } from '../ui/numbers.js';
import { select } from '../ui/select.js';
import { counterpartOf, distance } from './distance.js';
import { readElement } from './element.js';
import { differenceField, type Subject, sliceField } from './field.js';
import { HeatMap } from './heat-map.js';
import { goToForm, type Position } from './position.js';
import { statistics } from './statistics.js';

/** A held arrow key passes many cells. Only one that it rests on for this long is read. */
const REST_MILLISECONDS = 60;
const SHOWN = { difference: 'This minus other', this: 'This model', other: 'Other model' };

function heading({ opened, tensor }: Subject, ...controls: Child[]): HTMLElement {
  const bytes = storedSize(opened.model, tensor);
  const values = valueCount(tensor);
  const parts = [
    typeName(tensor),
    formatShape(tensor.shape),
    bytes > 0 && formatBytes(bytes),
    bytes > 0 && values > 0 && `${formatValue((8 * bytes) / values, 3)} bits a value`,
    tensor.shape.length === 1 && values > 2 && 'folded into rows',
  ];
  const title = el('div', 'title', el('h2', {}, tensor.name), note(joined(parts)));
  return el('div', 'heading', title, ...controls);
}

function slicePicker(depth: number, initial: number, onChange: (slice: number) => void) {
  const limits = { min: 0, max: depth - 1, value: initial };
  const slider = el('input', { type: 'range', 'aria-label': 'Slice slider', ...limits });
  const box = el('input', { type: 'number', 'aria-label': 'Slice', ...limits });
  const settle = debounced(() => onChange(slider.valueAsNumber), 120);
  // The slider keeps whatever is typed whole and within the limits.
  box.addEventListener('input', () => {
    if (!box.value) return;
    slider.value = box.value;
    settle();
  });
  const followSlider = () => {
    box.value = slider.value;
    settle();
  };
  slider.addEventListener('input', followSlider);
  box.addEventListener('change', followSlider);
  return {
    element: el('div', 'row note', 'Slice', slider, box, `of 0–${formatCount(depth - 1)}`),
    set(slice: number) {
      for (const input of [slider, box]) input.valueAsNumber = slice;
    },
  };
}

export function tensorView(own: Subject, comparison: Comparison, signal: AbortSignal): HTMLElement {
  const { tensor } = own;
  const { problem } = tensor;
  if (problem || !valueCount(tensor)) {
    const reason = problem
      ? failure(new TensorFerryError(problem.code, problem.message))
      : el('p', 'note empty', 'This tensor holds no values.');
    return el('div', 'stack', heading(own), reason);
  }

  const layout = tensorLayout(tensor);
  let slice = clamp(Math.floor(recallNumbers('slice', 1)?.[0] ?? 0), 0, layout.depth - 1);
  /** The tensor in the second model, or why there is none. */
  let match: Subject | string | undefined;
  const other = () => (typeof match === 'object' ? match : undefined);

  const statisticsHolder = el('div');
  const whoseStatistics = note('Of this model’s values.');
  const elementHolder = el(
    'div',
    { class: 'element', role: 'status' },
    note('Click a cell to see its value, block and byte offset.'),
  );
  const distanceHolder = el('div');
  const nextStatistics = latest(signal);
  const nextElement = latest(signal);
  const nextDistance = latest(signal);
  const map = new HeatMap(layout, signal, showElement);
  const slices = slicePicker(layout.depth, slice, changeSlice);
  const shown = select('show', 'Heat map shows', SHOWN, showField);

  function showField() {
    const theirs = other();
    if (!theirs || shown.value === 'this') map.show(sliceField(own, slice));
    else if (shown.value === 'other') map.show(sliceField(theirs, slice));
    else map.show(differenceField(own, theirs, slice));
  }

  function showElement() {
    const { cell } = map;
    if (!cell) return;
    const job = meteredJob('Read this element', 0, nextElement(), async (transfer) => {
      map.label('Reading…');
      transfer.signal.addEventListener('abort', () => map.label(''));
      try {
        await pause(REST_MILLISECONDS, transfer.signal);
        const { brief, details } = await readElement(own, other(), { ...cell, slice, ...transfer });
        map.label(brief);
        return details;
      } catch (error) {
        if (!transfer.signal.aborted) map.label('Could not be read');
        throw error;
      }
    });
    fill(elementHolder, job);
  }

  /** Shows all that depends on the second model. */
  function showCompared() {
    const theirs = other();
    const measuring = nextDistance();
    shown.hidden = whoseStatistics.hidden = !theirs;
    fill(
      distanceHolder,
      typeof match === 'string' && note(match),
      theirs && distance(own, theirs, { slice, signal: measuring, goTo }),
    );
    showField();
    showElement();
  }

  function showStatistics() {
    fill(statisticsHolder, statistics(own, slice, nextStatistics()));
  }

  function changeSlice(next: number) {
    if (signal.aborted || next === slice) return;
    slice = next;
    remember({ slice: `${slice}` });
    showCompared();
    showStatistics();
  }

  function goTo({ slice, x, y }: Position) {
    slices.set(slice);
    changeSlice(slice);
    map.goTo({ x, y });
  }

  comparison.watch(signal, (model) => {
    match = model && counterpartOf(tensor, model);
    showCompared();
  });
  showStatistics();
  const panels = el(
    'div',
    'panels',
    section(layout.depth > 1 ? 'Slice statistics' : 'Statistics', whoseStatistics, statisticsHolder),
    section('Element', tensor.shape.length > 0 && goToForm(tensor, goTo), elementHolder),
    section('Comparison', comparison.picker(signal), distanceHolder),
  );
  const top = heading(own, layout.depth > 1 && slices.element, shown);
  return el('div', 'tensor', el('div', 'stack', top, map.element), panels);
}
