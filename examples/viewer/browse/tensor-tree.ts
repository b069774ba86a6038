// Groups tensors by the parts of their names. A group's children are worked out when it is first opened.
import type { ModelTensor } from 'tensorferry';

/** Past this depth, the rest of a name stays in one piece. */
const DEEPEST = 12;

export interface TreeNode {
  readonly label: string;
  readonly level: number;
  /** One for a leaf, more for a group. */
  readonly tensors: readonly [ModelTensor, ...ModelTensor[]];
  /** How many characters of the tensors' names this node and those above it show. */
  readonly prefixLength: number;
  open?: boolean;
  children?: TreeNode[];
}

export const isGroup = (node: TreeNode) => node.tensors.length > 1;

export function leaf(tensor: ModelTensor, level = 0, from = 0): TreeNode {
  return {
    label: tensor.name.slice(from) || tensor.name,
    level,
    tensors: [tensor],
    prefixLength: tensor.name.length,
  };
}

const isSeparator = (character: string | undefined) => character === '.' || character === '/';

/** Where the whole parts that all names have in common end. */
function sharedLength([{ name: first }, ...others]: TreeNode['tensors'], from: number): number {
  let end = first.length;
  for (const { name } of others) {
    let at = from;
    while (at < end && name[at] === first[at]) at++;
    end = at;
  }
  while (end > from && !isSeparator(first[end - 1])) end--;
  return end;
}

export function branch(tensors: readonly ModelTensor[], level = 0, from = 0): TreeNode[] {
  const byPart = new Map<string | ModelTensor, [ModelTensor, ...ModelTensor[]]>();
  for (const tensor of tensors) {
    const rest = tensor.name.slice(from);
    const key = (level < DEEPEST && rest.slice(0, rest.search(/[./]/) + 1)) || tensor;
    if (!byPart.get(key)?.push(tensor)) byPart.set(key, [tensor]);
  }
  const nodes = [...byPart.values()].map((members) => {
    if (members.length === 1) return leaf(members[0], level, from);
    const prefixLength = sharedLength(members, from);
    return { label: members[0].name.slice(from, prefixLength - 1), level, tensors: members, prefixLength };
  });
  // Files sorted by name put layer 10 before layer 2.
  const layer = (node: TreeNode) => Number.parseInt(node.label, 10);
  return nodes.every((node) => layer(node) >= 0) ? nodes.sort((a, b) => layer(a) - layer(b)) : nodes;
}

/** The rows in sight, after opening the groups for which `shouldOpen` holds. */
export function visibleRows(roots: TreeNode[], shouldOpen?: (group: TreeNode) => boolean): TreeNode[] {
  const rows: TreeNode[] = [];
  const visit = (node: TreeNode) => {
    rows.push(node);
    node.open ||= isGroup(node) && shouldOpen?.(node);
    if (!node.open) return;
    node.children ??= branch(node.tensors, node.level + 1, node.prefixLength);
    node.children.forEach(visit);
  };
  roots.forEach(visit);
  return rows;
}
