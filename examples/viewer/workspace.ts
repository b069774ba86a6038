// Lays out the panels of one open model.
import type { ModelTensor } from 'tensorferry';
import { metadataView } from './browse/metadata.js';
import { sizesView, typeBar } from './browse/sizes.js';
import { tensorList } from './browse/tensor-list.js';
import { hasVocabulary, vocabularyView } from './browse/vocabulary.js';
import { loadPanel } from './load/load-panel.js';
import { type Opened, valueCount } from './open/opened.js';
import { comparisonPicker } from './tensor/comparison.js';
import { tensorView } from './tensor/tensor-view.js';
import { recall, remember } from './ui/address.js';
import { el, fill, note } from './ui/dom.js';
import { failure } from './ui/failure.js';
import { latest } from './ui/job.js';
import { counted, formatBytes, formatCompact, joined, sum } from './ui/numbers.js';
import { tabs } from './ui/tabs.js';

const FORMATS = { gguf: 'GGUF', safetensors: 'safetensors', rdrr: 'shard manifest' };

function sampleCredit(): HTMLElement {
  return note(
    'Corners of some weights of ',
    el('a', { href: 'https://huggingface.co/HuggingFaceTB/SmolLM2-135M-Instruct' }, 'SmolLM2-135M-Instruct'),
    ' by Hugging Face (',
    el('a', { href: 'https://www.apache.org/licenses/LICENSE-2.0' }, 'Apache License 2.0'),
    '), cut and quantized by ggml. Not a model that can be run.',
  );
}

function summary({ model, fileName }: Opened, tensors: ModelTensor[], isSample: boolean): HTMLElement {
  const bytes = sum(model.files.map(({ size }) => size ?? 0));
  const parts = [
    FORMATS[model.format],
    counted(tensors.length, 'tensor'),
    `${formatCompact(sum(tensors.map(valueCount)))} values`,
    bytes > 0 && formatBytes(bytes),
    model.files.length > 1 && counted(model.files.length, 'file'),
  ];
  return el(
    'div',
    'summary',
    el('h1', { title: fileName }, fileName),
    el('p', {}, joined(parts)),
    isSample && sampleCredit(),
    typeBar(model),
  );
}

function firstWorthSeeing(tensors: ModelTensor[]): ModelTensor | undefined {
  const matrices = tensors.filter(
    (tensor) => !tensor.problem && tensor.shape.length > 1 && valueCount(tensor),
  );
  return matrices.find(({ role }) => role === 'matmul') ?? matrices[0] ?? tensors[0];
}

export function workspace(opened: Opened, isSample: boolean): HTMLElement {
  const { model } = opened;
  const tensors = [...model.tensors.values()];
  const named = recall('tensor');
  let current = named === undefined ? firstWorthSeeing(tensors) : model.tensors.get(named);
  const stage = el('div', 'stage');
  const nextSignal = latest(opened.signal);
  const comparison = comparisonPicker(opened.signal, showCurrent);

  function showCurrent(): HTMLElement {
    if (current) fill(stage, tensorView(opened, current, comparison, nextSignal()));
    else fill(stage, failure(`This model has no tensor named “${named}”. Choose one from the list.`));
    return stage;
  }

  function choose(tensor: ModelTensor) {
    if (tensor !== current) remember({ slice: undefined, view: undefined, cell: undefined });
    remember({ tensor: tensor.name });
    current = tensor;
    if (stage.isConnected) showCurrent();
    views.show('values');
  }

  const load = loadPanel(opened, () => views.show('plan'));
  const pages = [
    tensors.length > 0 && { id: 'values', label: 'Values', build: showCurrent },
    { id: 'metadata', label: 'Metadata', build: () => metadataView(model) },
    hasVocabulary(model) && { id: 'vocabulary', label: 'Vocabulary', build: () => vocabularyView(model) },
    { id: 'sizes', label: 'Sizes', build: () => sizesView(model) },
    tensors.length > 0 && { id: 'plan', label: 'Load plan', build: load.planView },
  ];
  const views = tabs(pages.filter((page) => page !== false));
  const sidebar = el(
    'div',
    'sidebar',
    summary(opened, tensors, isSample),
    tensors.length
      ? tensorList(model, current, choose)
      : el('p', 'note empty', 'This file holds no tensors.'),
    tensors.length > 0 && load.element,
  );
  return el('div', 'workspace', sidebar, views.element);
}
