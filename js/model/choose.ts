// Which weights a whole-model call loads, and in what order: `filter`, `fuse` and `output`.

import type { Catalog } from '../catalog/catalog.js';
import { isAbsent, malformed, record, refuseOptions } from '../checks.js';
import { invalidArgument, TensorFerryError } from '../errors.js';
import { PART_OPTIONS } from '../load/selection.js';
import { outputOf } from '../load/settings.js';
import type { ModelTensor } from '../location.js';
import type { Output, PlanConfig } from '../options.js';

export interface Member {
  readonly tensor: ModelTensor;
  /** In the catalog. */
  readonly index: number;
  readonly output: Output | undefined;
}

/** Tensors that become one weight. */
export interface Fusion {
  readonly name: string;
  readonly members: readonly [Member, ...Member[]];
}

export type Choice = Pick<PlanConfig, 'filter' | 'fuse' | 'output'>;

export function findTensor(catalog: Catalog, name: string, stored?: boolean): ModelTensor {
  const { tensors, storedTensors } = catalog;
  const tensor = (stored ? undefined : tensors.get(name)) ?? storedTensors.get(name);
  if (tensor) return tensor;
  const message = `The model has no tensor ${JSON.stringify(name)}. \`model.tensors\` lists those it has.`;
  throw new TensorFerryError('NOT_FOUND', message, { tensor: name });
}

const isNames = (list: unknown): list is string[] =>
  Array.isArray(list) && Array.from(list).every((name) => typeof name === 'string');

/** The tensors of each fused weight, by its name. */
function readFuse(catalog: Catalog, fuse: Choice['fuse']): Map<string, ModelTensor[]> {
  if (!isAbsent(fuse) && Symbol.iterator in Object(fuse)) throw malformed('fuse', 'a plain object');
  const groups = new Map<string, ModelTensor[]>();
  for (const [name, names] of Object.entries(record(fuse, 'fuse'))) {
    if (!isNames(names) || !names.length)
      throw malformed('fuse', 'an object of arrays of tensor names', name);
    groups.set(
      name,
      names.map((member) => findTensor(catalog, member)),
    );
  }
  return groups;
}

/** A fused weight is chosen by its own name or by any of its tensors, and stands where the first would. */
export function* chooseWeights(
  catalog: Catalog,
  { filter, fuse, output }: Choice,
): Generator<Member | Fusion> {
  if (!isAbsent(filter) && typeof filter !== 'function' && !isNames(filter))
    throw malformed('filter', 'a function or an array of names');
  if (typeof output !== 'function') outputOf(output);
  const member = (tensor: ModelTensor, index = catalog.indexOf(tensor)): Member => ({
    tensor,
    index,
    output: typeof output === 'function' ? output(tensor) : output,
  });

  const groups = readFuse(catalog, fuse);
  const fusedInto = new Map<ModelTensor, string[]>();
  for (const [name, tensors] of groups) {
    for (const tensor of tensors) fusedInto.set(tensor, [...(fusedInto.get(tensor) ?? []), name]);
  }
  for (const name of groups.keys()) {
    const taken = catalog.tensors.get(name) ?? catalog.storedTensors.get(name);
    if (taken && !fusedInto.has(taken))
      throw invalidArgument('A name in `fuse` is that of another tensor, which is not fused.', {
        tensor: name,
      });
  }
  const given = new Set<string>();
  function* fused(names: string[]): Generator<Fusion> {
    for (const name of names) {
      if (given.has(name)) continue;
      given.add(name);
      const members = (groups.get(name) as ModelTensor[]).map((tensor) => member(tensor));
      yield { name, members: members as [Member, ...Member[]] };
    }
  }

  if (isNames(filter)) {
    for (const name of new Set(filter)) {
      const fusions = groups.has(name) ? [name] : fusedInto.get(findTensor(catalog, name));
      if (fusions) yield* fused(fusions);
      else yield member(findTensor(catalog, name));
    }
    return;
  }
  for (const index of catalog.listed) {
    const tensor = catalog.records[index] as ModelTensor;
    if (typeof filter === 'function' && !filter(tensor)) continue;
    const fusions = groups.size ? fusedInto.get(tensor) : undefined;
    if (fusions) yield* fused(fusions);
    else yield member(tensor, index);
  }
  // Tensors that `model.tensors` does not list can be fused too.
  if (isAbsent(filter)) yield* fused([...groups.keys()]);
}

/** Refuses what only a call for one tensor takes. */
export function checkWholeModelConfig(config: Pick<PlanConfig, 'target'>): void {
  refuseOptions(config, [...PART_OPTIONS, 'out', 'companions'], 'a call for a whole model');
  if ((config as { stored?: boolean }).stored) refuseOptions(config, ['stored'], 'a call for a whole model');
  if (!isAbsent(config.target) && typeof config.target !== 'function')
    throw malformed(
      'target',
      'a function for a whole model: (tensor, companionRole) => ({ buffer, offset })',
    );
}
