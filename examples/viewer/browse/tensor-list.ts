import type { Model, ModelTensor } from 'tensorferry';
import { storedSize } from 'tensorferry/inspect';
import { typeName } from '../open/opened.js';
import { el, nameLabel, onKeys } from '../ui/dom.js';
import { counted, formatBytes, formatShape, sum } from '../ui/numbers.js';
import { matcher, searchBox } from '../ui/search.js';
import { VirtualList } from '../ui/virtual-list.js';
import { branch, isGroup, leaf, type TreeNode, visibleRows } from './tensor-tree.js';

/** A model with no more tensors than this starts with every group open. */
const FEW = 40;

/** The tree of tensors. A search by name or type shows its matches as a flat list. */
export function tensorList(model: Model, onChoose: (tensor: ModelTensor) => void) {
  const tensors = [...model.tensors.values()];
  const roots = branch(tensors);
  let selected: ModelTensor | undefined;
  const holdsSelected = (node: TreeNode) => !!selected && node.tensors.includes(selected);
  let searching = false;
  let rows = visibleRows(roots, (group) => tensors.length <= FEW || (roots.length < 8 && !group.level));

  function row(index: number): HTMLElement {
    const node = rows[index] as TreeNode;
    const [tensor] = node.tensors;
    const size = formatBytes(sum(node.tensors.map((member) => storedSize(model, member))));
    const attributes = isGroup(node)
      ? { 'aria-expanded': `${!!node.open}`, title: size }
      : { 'aria-selected': `${tensor === selected}`, title: `${tensor.name}, ${size}` };
    const element = el(
      'div',
      { 'aria-level': node.level + 1, ...attributes },
      nameLabel(node.label),
      el(
        'span',
        'note',
        isGroup(node) ? counted(node.tensors.length, 'tensor') : tensor.shape.join('×') || formatShape([]),
      ),
      el(
        'span',
        tensor.problem && !isGroup(node) ? 'type unreadable' : 'type',
        isGroup(node) ? size : typeName(tensor),
      ),
    );
    element.style.setProperty('--level', `${node.level}`);
    return element;
  }

  function choose(index: number) {
    const node = rows[index] as TreeNode;
    if (isGroup(node)) {
      node.open = !node.open;
      rows = visibleRows(roots);
      list.update(rows.length);
    } else onChoose(node.tensors[0]);
  }

  const list = new VirtualList({ label: 'Tensors', role: 'tree', row, onChoose: choose });
  onKeys(list.element, {
    ArrowRight() {
      const node = rows[list.active];
      if (node?.open) list.moveTo(list.active + 1);
      else if (node && isGroup(node)) choose(list.active);
    },
    ArrowLeft() {
      const node = rows[list.active];
      if (node?.open) choose(list.active);
      else if (node?.level)
        list.moveTo(rows.findLastIndex(({ level }, at) => at < list.active && level < node.level));
    },
  });

  const { element } = searchBox({ noun: 'tensors', length: tensors.length }, list, (query) => {
    const matches = matcher(query);
    searching = !!query;
    rows = searching
      ? tensors
          .filter((tensor) => matches(`${tensor.name} ${typeName(tensor)}`))
          .map((tensor) => leaf(tensor))
      : visibleRows(roots, holdsSelected);
    list.update(rows.length);
    return rows.length;
  });

  /** Marks a tensor and brings it into view, unless a search hides it. */
  function select(tensor: ModelTensor | undefined) {
    selected = tensor;
    if (!searching) rows = visibleRows(roots, holdsSelected);
    list.update(rows.length);
    list.moveTo(rows.findLastIndex(holdsSelected));
  }
  return { element, select };
}
