// Everything about one tensor: heading, slice picker, heat map and side panels.
import { type ModelTensor, TensorFerryError } from 'tensorferry';
import { tensorLayout } from 'tensorferry/inspect';
import { type Opened, storedBytes, typeName, valueCount } from '../open/opened.js';
import { recall, recallNumbers, remember } from '../ui/address.js';
import { type Child, el, fill, note, section, select } from '../ui/dom.js';
import { failure } from '../ui/failure.js';
import { debounced, latest } from '../ui/job.js';
import { clamp, formatBytes, formatCount, formatShape, formatValue, joined } from '../ui/numbers.js';
import { type Comparison, counterpartOf, distance } from './comparison.js';
import { elementFacts } from './element.js';
import { differenceField, sliceField } from './field.js';
import { HeatMap } from './heat-map.js';
import { statistics } from './statistics.js';

const SHOWN = { difference: 'This minus other', this: 'This model', other: 'Other model' };

function heading({ model }: Opened, tensor: ModelTensor, ...controls: Child[]): HTMLElement {
  const bytes = storedBytes(model, tensor);
  const values = valueCount(tensor);
  const parts = [
    typeName(tensor),
    formatShape(tensor.shape),
    bytes > 0 && formatBytes(bytes),
    bytes > 0 && values > 0 && `${formatValue((8 * bytes) / values, 3)} bits a value`,
    tensor.shape.length === 1 && values > 2 && 'folded into rows',
  ];
  const title = el('div', 'title', el('h2', { title: tensor.name }, tensor.name), note(joined(parts)));
  return el('div', 'heading', title, ...controls);
}

function slicePicker(depth: number, initial: number, onChange: (slice: number) => void): HTMLElement {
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
  return el('div', 'row note', 'Slice', slider, box, `of 0–${formatCount(depth - 1)}`);
}

export function tensorView(opened: Opened, tensor: ModelTensor, comparison: Comparison, signal: AbortSignal) {
  const { problem } = tensor;
  if (problem || !valueCount(tensor)) {
    const reason = problem
      ? failure(new TensorFerryError(problem.code, problem.message))
      : el('p', 'note empty', 'This tensor holds no values.');
    return el('div', 'stack', heading(opened, tensor), reason);
  }

  const layout = tensorLayout(tensor);
  const match = comparison.other && counterpartOf(tensor, comparison.other);
  const other = typeof match === 'object' ? match : undefined;
  let slice = clamp(Math.floor(recallNumbers('slice', 1)?.[0] ?? 0), 0, layout.depth - 1);

  const statisticsHolder = el('div');
  const elementHolder = el(
    'div',
    { role: 'status' },
    note('Click a cell to see its value, block and byte offset.'),
  );
  const nextStatistics = latest(signal);
  const nextElement = latest(signal);
  const map = new HeatMap(layout, signal, debounced(showElement, 60));
  const shown = select('Heat map shows', SHOWN, () => {
    remember({ show: shown.value });
    showField();
  });
  shown.value = Object.keys(SHOWN).find((key) => key === recall('show')) ?? 'difference';

  function showField() {
    const own = sliceField(opened, tensor, slice);
    if (!other || shown.value === 'this') return map.show(own);
    const theirs = sliceField(other.opened, other.tensor, slice);
    map.show(shown.value === 'other' ? theirs : differenceField(own, theirs));
  }

  async function showElement() {
    if (!map.cell) return;
    const signal = nextElement();
    const result = await elementFacts(opened, tensor, { ...map.cell, slice, signal }, other?.opened).catch(
      failure,
    );
    if (!signal.aborted) fill(elementHolder, result);
  }

  function showSlice() {
    showField();
    showElement();
    fill(statisticsHolder, statistics(opened, tensor, slice, nextStatistics()));
  }

  function changeSlice(next: number) {
    if (signal.aborted || next === slice) return;
    slice = next;
    remember({ slice: `${slice}` });
    showSlice();
  }

  showSlice();
  const panels = el(
    'div',
    'panels',
    section(
      layout.depth > 1 ? 'Slice statistics' : 'Statistics',
      other && note('Of this model’s values.'),
      statisticsHolder,
    ),
    section('Element', elementHolder),
    section(
      'Comparison',
      comparison.element,
      typeof match === 'string' && note(match),
      other && distance(opened, tensor, other, signal),
    ),
  );
  const controls = [layout.depth > 1 && slicePicker(layout.depth, slice, changeSlice), other && shown];
  return el('div', 'tensor', el('div', 'stack', heading(opened, tensor, ...controls), map.element), panels);
}
