// What the headers alone tell: tensors that cannot be read, and tensors and metadata that two models do not share.
import type { HeaderDiff, ScanPlan } from 'tensorferry/inspect';
import { describe } from '../browse/metadata.js';
import { recall } from '../ui/address.js';
import { el, nameLabel } from '../ui/dom.js';
import { explain } from '../ui/failure.js';
import { formatCount, formatShape } from '../ui/numbers.js';
import { findInText, listWithDetail } from '../ui/search.js';

export interface Finding {
  readonly kind: string;
  /** Of a tensor, or a metadata key. */
  readonly name: string;
  readonly details: readonly string[];
}

const both = (a: string, b: string) => [`Here: ${a}`, `Other: ${b}`];
const valueOrMissing = (value: unknown) => (value === undefined ? 'missing' : describe(value));

export function findingsOf(
  plan: Pick<ScanPlan, 'skipped'> & Partial<Omit<HeaderDiff, 'skipped'>>,
): Finding[] {
  const { skipped, onlyInA = [], onlyInB = [], mismatched = [], metadata = [] } = plan;
  return [
    ...skipped.map((tensor) => ({ kind: 'Cannot be read', name: tensor.name, details: explain(tensor) })),
    ...onlyInA.map((name) => ({ kind: 'Only in this model', name, details: [] })),
    ...onlyInB.map((name) => ({ kind: 'Only in the other', name, details: [] })),
    ...mismatched.map(({ name, shapeA, shapeB }) => ({
      kind: 'Shape differs',
      name,
      details:
        `${shapeA}` === `${shapeB}`
          ? ['One of the two is stored by columns.']
          : both(formatShape(shapeA), formatShape(shapeB)),
    })),
    ...metadata.map(({ key, a, b }) => ({
      kind: 'Metadata differs',
      name: key,
      details: both(valueOrMissing(a), valueOrMissing(b)),
    })),
  ];
}

/** A line that counts the findings, and opens to list them. */
export function findingsView(findings: readonly Finding[], open: boolean): HTMLElement {
  const counts = new Map<string, number>();
  for (const { kind } of findings) counts.set(kind, (counts.get(kind) ?? 0) + 1);
  const at = (index: number) => findings[index] as Finding;
  const nameOf = (index: number) => `${at(index).kind}: ${at(index).name}`;
  const brief = (index: number) => at(index).details.join(' · ');
  const list = listWithDetail(
    {
      noun: 'findings',
      length: findings.length,
      find: findInText(findings.length, (index) => `${nameOf(index)} ${brief(index)}`),
      row: (index) =>
        el(
          'div',
          {},
          el('span', 'kind', at(index).kind),
          nameLabel(at(index).name, 'key'),
          el('span', 'name note', brief(index)),
        ),
    },
    {
      key: 'finding',
      nameOf,
      prompt: 'Choose a line to see all of it.',
      detail: (index) => [el('h2', {}, nameOf(index)), ...at(index).details.map((text) => el('p', {}, text))],
    },
  );
  const summary = [...counts].map(([kind, count]) => `${kind}: ${formatCount(count)}`).join(' · ');
  return el(
    'details',
    { class: 'findings', open: open || !!recall('finding') },
    el('summary', {}, summary),
    list,
  );
}
