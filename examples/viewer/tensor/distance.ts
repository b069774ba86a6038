// How far a tensor is from its namesake in a second model.
import type { ModelTensor } from 'tensorferry';
import { compareTensors, tensorLayout } from 'tensorferry/inspect';
import { downloadBytes, type Opened, typeName } from '../open/opened.js';
import { button, el, facts, note } from '../ui/dom.js';
import { explain } from '../ui/failure.js';
import { meteredJob } from '../ui/job.js';
import { formatCount, formatShape, formatValue } from '../ui/numbers.js';
import type { Subject } from './field.js';
import { type Position, positionOf } from './position.js';

/** The tensor of the same name and shape in `other`, or the reason why there is none. */
export function counterpartOf(tensor: ModelTensor, other: Opened): Subject | string {
  const match = other.model.tensors.get(tensor.name);
  if (!match) return 'The other model has no tensor of this name.';
  if (`${match.shape}` !== `${tensor.shape}`)
    return `Its shape in the other model is ${formatShape(match.shape)}.`;
  return match.problem ? explain(match.problem).join(' ') : { opened: other, tensor: match };
}

interface DistanceOptions {
  readonly slice: number;
  readonly signal: AbortSignal;
  goTo(position: Position): void;
}

export function distance(
  own: Subject,
  other: Subject,
  { slice, signal, goTo }: DistanceOptions,
): HTMLElement {
  const { opened, tensor } = own;
  const { depth } = tensorLayout(tensor);
  const bytes = (downloadBytes(opened, tensor) + downloadBytes(other.opened, other.tensor)) / depth;
  const job = meteredJob('Measure', bytes, signal, async (transfer) => {
    const found = await compareTensors(opened.model, other.opened.model, tensor.name, { slice, ...transfer });
    const largest = formatValue(found.maxError);
    const showLargest = () => goTo(positionOf(tensor, found.maxErrorIndex));
    return facts({
      Types: `${typeName(tensor)} and ${typeName(other.tensor)}`,
      'Relative error': formatValue(found.relativeError),
      RMSE: formatValue(found.rmse),
      'Largest error': found.maxError
        ? button(largest, showLargest, { class: 'link', title: 'Go to it' })
        : largest,
      'Cosine similarity': formatValue(found.cosine, 7),
      'Pairs not finite': found.nonFiniteCount > 0 && formatCount(found.nonFiniteCount),
    });
  });
  const extent = depth > 1 && note(`Of slice ${slice} alone. The overview measures whole tensors.`);
  return el('div', 'lines', extent, job);
}
