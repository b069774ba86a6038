// A second model, and how far a tensor is from its namesake there.
import type { ModelTensor } from 'tensorferry';
import { compareTensors } from 'tensorferry/inspect';
import { tokenForm } from '../open/access.js';
import { acceptPicks } from '../open/files.js';
import { downloadBytes, type Opened, open, type Source, typeName } from '../open/opened.js';
import { recall, remember } from '../ui/address.js';
import { button, el, facts, fill, note, onSubmit } from '../ui/dom.js';
import { failure } from '../ui/failure.js';
import { latest, meteredJob } from '../ui/job.js';
import { formatCount, formatShape, formatValue } from '../ui/numbers.js';

export interface Comparison {
  /** The controls that open and remove the second model. */
  readonly element: HTMLElement;
  other?: Opened | undefined;
}

/** A tensor of the second model. */
export interface Counterpart {
  readonly opened: Opened;
  readonly tensor: ModelTensor;
}

export function comparisonPicker(closed: AbortSignal, onChange: () => void): Comparison {
  const element = el('div', { tabindex: -1 });
  const comparison: Comparison = { element };
  const nextSignal = latest(closed);
  const url = el('input', {
    required: true,
    inputmode: 'url',
    spellcheck: 'false',
    'aria-label': 'URL to compare with',
    placeholder: 'Other model’s URL',
  });
  const picker = el('input', { type: 'file', multiple: true, hidden: true });
  const form = el('form', 'row', url, el('button', {}, 'Compare'));
  onSubmit(form, () => compareWith(url.value.trim()));
  acceptPicks(picker, compareWith);
  const offer = el(
    'div',
    {},
    form,
    note(
      'Or ',
      button('choose its files', () => picker.click(), { class: 'link' }),
      '.',
    ),
    picker,
  );

  function show(other: Opened | undefined, ...children: Node[]) {
    const hadFocus = element.contains(document.activeElement);
    const changed = other !== comparison.other;
    comparison.other = other;
    fill(element, ...children);
    if (changed && element.isConnected) onChange();
    if (hadFocus) element.focus();
  }

  function remove() {
    nextSignal();
    remember({ compare: undefined, show: undefined });
    show(undefined, offer);
  }

  async function compareWith(source: Source) {
    const signal = nextSignal();
    url.value = typeof source === 'string' ? source : '';
    remember({ compare: url.value });
    show(undefined, el('div', 'row', el('progress', { 'aria-label': 'Opening' }), button('Cancel', remove)));
    try {
      const other = await open(source, signal);
      show(
        other,
        el(
          'div',
          'row',
          el('span', { class: 'name', title: other.fileName }, other.fileName),
          button('Remove', remove),
        ),
      );
    } catch (error) {
      if (!signal.aborted)
        show(
          undefined,
          offer,
          failure(
            error,
            tokenForm(error, source, () => compareWith(source)),
          ),
        );
    }
  }

  const shared = recall('compare');
  if (shared) compareWith(shared);
  else fill(element, offer);
  return comparison;
}

/** The tensor of the same name and shape in `other`, or the reason why there is none. */
export function counterpartOf(tensor: ModelTensor, other: Opened): Counterpart | string {
  const match = other.model.tensors.get(tensor.name);
  if (!match) return 'The other model has no tensor of this name.';
  if (`${match.shape}` !== `${tensor.shape}`)
    return `Its shape in the other model is ${formatShape(match.shape)}.`;
  return match.problem?.message ?? { opened: other, tensor: match };
}

export function distance(
  opened: Opened,
  tensor: ModelTensor,
  other: Counterpart,
  signal: AbortSignal,
): HTMLElement {
  const bytes = downloadBytes(opened, tensor) + downloadBytes(other.opened, other.tensor);
  return meteredJob('Measure', bytes, signal, async (transfer) => {
    const { rmse, maxError, cosine, nonFiniteCount } = await compareTensors(
      opened.model,
      other.opened.model,
      tensor.name,
      transfer,
    );
    return facts({
      Types: `${typeName(tensor)} and ${typeName(other.tensor)}`,
      RMSE: formatValue(rmse),
      'Largest error': formatValue(maxError),
      'Cosine similarity': formatValue(cosine, 7),
      'Pairs not finite': nonFiniteCount > 0 && formatCount(nonFiniteCount),
    });
  });
}
