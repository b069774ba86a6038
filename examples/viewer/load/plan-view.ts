import type { LoadPlan } from 'tensorferry';
import { el, facts } from '../ui/dom.js';
import { formatBytes, formatCount } from '../ui/numbers.js';
import { findInText, searchList } from '../ui/search.js';

/** What a load needs, and each tensor's route with its reason. Those that cannot be loaded come first. */
export function planView({
  fetchBytes,
  gpuBytes,
  requiredLimits,
  tensors,
  unloadable,
}: LoadPlan): HTMLElement {
  const rows = [
    ...unloadable.map(({ name, message }) => ({ name, route: 'skipped', reason: message, size: '' })),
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
  const list = searchList({
    noun: 'routes',
    length: rows.length,
    find: findInText(rows.length, (index) => Object.values(rowAt(index)).join(' ')),
    row(index) {
      const { name, route, reason, size } = rowAt(index);
      const cells = [el('span', 'key', name), el('span', 'route', route), el('span', 'name note', reason)];
      return el('div', { title: reason }, ...cells, el('span', 'index', size));
    },
  });
  return el('div', 'stack plan', needs, list);
}
