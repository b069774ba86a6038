// Lays out the panels of one open model.
import type { ModelTensor } from 'tensorferry';
import { metadataView } from './browse/metadata.js';
import { sizesView } from './browse/sizes.js';
import { summary, unreadableWarning } from './browse/summary.js';
import { tensorList } from './browse/tensor-list.js';
import { hasVocabulary, vocabularyView } from './browse/vocabulary.js';
import { loadPanel } from './load/load-panel.js';
import { Comparison } from './open/comparison.js';
import { type Opened, valueCount } from './open/opened.js';
import { overview } from './overview/overview.js';
import { CLOSE_ZOOM } from './tensor/heat-map.js';
import { positionOf } from './tensor/position.js';
import { tensorView } from './tensor/tensor-view.js';
import { pushAddress, recall, remember, type State } from './ui/address.js';
import { type Child, el, fill } from './ui/dom.js';
import { failure } from './ui/failure.js';
import { latest } from './ui/job.js';
import { tabs } from './ui/tabs.js';

/** A weight. If none can be read, the reason matters more than a map of some weight's scales or zero points. */
function firstWorthSeeing(tensors: ModelTensor[]): ModelTensor | undefined {
  const matrices = tensors.filter((tensor) => tensor.shape.length > 1 && valueCount(tensor));
  const weights = matrices.filter(({ role }) => role === 'matmul');
  const candidates = weights.length ? weights : matrices;
  return candidates.find(({ problem }) => !problem) ?? candidates[0] ?? tensors[0];
}

/** `remarks` go under the model's name. */
export function workspace(opened: Opened, remarks: Child[]) {
  const { model } = opened;
  const tensors = [...model.tensors.values()];
  const named = recall('tensor');
  let current = named === undefined ? firstWorthSeeing(tensors) : model.tensors.get(named);
  const stage = el('div', 'stage');
  const nextSignal = latest(opened.signal);
  const comparison = new Comparison(opened.signal);

  function showCurrent(): HTMLElement {
    if (current) fill(stage, tensorView({ opened, tensor: current }, comparison, nextSignal()));
    else fill(stage, failure(`This model has no tensor named “${named}”. Choose one from the list.`));
    return stage;
  }

  /** Shows the values of a tensor: as they were left, or at the `place` given. */
  function choose(tensor: ModelTensor, place?: State) {
    const changed = tensor !== current || place;
    if (changed) remember({ slice: undefined, view: undefined, cell: undefined, ...place });
    remember({ tensor: tensor.name });
    current = tensor;
    list.select(tensor);
    if (changed && stage.isConnected) showCurrent();
    views.show('values');
  }

  /** Takes the visitor to a tensor's values. If that leaves another tab, Back returns to it. */
  function jumpTo(tensor: ModelTensor, place?: State) {
    if (recall('tab')) pushAddress();
    choose(tensor, place);
    stage.scrollIntoView({ block: 'nearest' });
    stage.querySelector('canvas')?.focus({ preventScroll: true });
  }

  const showRow = (table: ModelTensor, row: number) =>
    jumpTo(table, { cell: `0,${row}`, view: `0,${row + 0.5},${CLOSE_ZOOM}` });

  function showElement(tensor: ModelTensor, flatIndex?: number) {
    const at = flatIndex === undefined ? undefined : positionOf(tensor, flatIndex);
    jumpTo(tensor, at && { slice: at.slice ? `${at.slice}` : undefined, cell: `${at.x},${at.y}` });
  }

  const list = tensorList(model, choose);
  list.select(current);
  const load = loadPanel(opened, () => views.show('plan'));
  const hasTensors = tensors.length > 0;
  const pages = [
    hasTensors && {
      id: 'overview',
      label: 'Overview',
      build: () => overview(opened, comparison, showElement),
    },
    hasTensors && { id: 'values', label: 'Values', build: showCurrent },
    { id: 'metadata', label: 'Metadata', build: () => metadataView(model) },
    hasVocabulary(model) && {
      id: 'vocabulary',
      label: 'Vocabulary',
      build: () => vocabularyView(model, showRow),
    },
    { id: 'sizes', label: 'Sizes', build: () => sizesView(model) },
    hasTensors && { id: 'plan', label: 'Load plan', build: load.planView },
  ];
  const views = tabs(
    pages.filter((page) => page !== false),
    hasTensors ? 'values' : 'metadata',
  );
  const sidebar = el(
    'div',
    'sidebar',
    summary(opened, tensors, ...remarks, unreadableWarning(tensors, jumpTo)),
    hasTensors ? list.element : el('p', 'note empty', 'This file holds no tensors.'),
    hasTensors && load.element,
  );
  return {
    element: el('div', 'workspace', sidebar, views.element),
    followTab: () => views.show(recall('tab')),
  };
}
