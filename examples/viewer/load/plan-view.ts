import type { LoadPlan } from 'tensorferry';
import { el, facts, nameLabel } from '../ui/dom.js';
import { explain } from '../ui/failure.js';
import { formatBytes, formatCount } from '../ui/numbers.js';
import { findInText, listWithDetail } from '../ui/search.js';

/** What a load needs, and each tensor's route with its reason. Those that cannot be loaded come first. */
export function planView({
  fetchBytes,
  gpuBytes,
  requiredLimits,
  tensors,
  unloadable,
}: LoadPlan): HTMLElement {
  const rows = [
    ...unloadable.map((skipped) => ({
      name: skipped.name,
      route: 'skipped',
      reason: explain(skipped).join(' '),
      size: '',
    })),
    ...tensors.map(({ name, route, reason, gpuBytes }) => ({
      name,
      route,
      reason,
      size: formatBytes(gpuBytes),
    })),
  ];
  const rowAt = (index: number) => rows[index] as (typeof rows)[number];
  const needs = facts({
    'To read': formatBytes(fetchBytes),
    'GPU memory': formatBytes(gpuBytes),
    maxBufferSize: formatCount(requiredLimits.maxBufferSize),
    maxStorageBufferBindingSize: formatCount(requiredLimits.maxStorageBufferBindingSize),
  });
  const list = listWithDetail(
    {
      noun: 'routes',
      length: rows.length,
      find: findInText(rows.length, (index) => Object.values(rowAt(index)).join(' ')),
      row(index) {
        const { name, route, reason, size } = rowAt(index);
        const cells = [nameLabel(name, 'key'), el('span', 'route', route), el('span', 'name note', reason)];
        return el('div', {}, ...cells, el('span', 'index', size));
      },
    },
    {
      key: 'route',
      nameOf: (index) => rowAt(index).name,
      prompt: 'Choose a tensor to see all of its reason.',
      detail: (index) => [el('h2', {}, rowAt(index).name), el('p', {}, rowAt(index).reason)],
    },
  );
  return el('div', 'stack plan', needs, list);
}
