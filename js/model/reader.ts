// An open model's inner workings, shared by its public face and the analysis functions.
import type { SelectedRuns } from '../../wasm/prebuilt/tensorferry.js';
import { Operation } from '../async/operation.js';
import type { Catalog } from '../catalog/catalog.js';
import { checkTransferOptions } from '../checks.js';
import { invalidArgument } from '../errors.js';
import { PlannedLoad } from '../load/planned.js';
import { pace, type RunSetup, runLoad } from '../load/run.js';
import type { LoadSettings } from '../load/settings.js';
import type { ModelTensor } from '../location.js';
import type { Output, PlanConfig, TransferOptions } from '../options.js';
import type { ModelFile, TransferMode } from '../transfer/reads.js';
import { chooseWeights, type Fusion, findTensor, type Member } from './choose.js';
import type { Located } from './locate.js';

/** How many weights are planned between looks at the clock. */
const WEIGHTS_AT_ONCE = 256;

/** A tensor, or a part of one. */
export interface PartOfTensor extends Member {
  readonly part?: SelectedRuns | undefined;
}

export interface ModelLoad<Result>
  extends Omit<RunSetup<Result>, 'supply' | 'onProgress'>,
    Omit<TransferMode, 'waitsForCaller'> {
  readonly settings: LoadSettings;
  readonly weights: Iterable<PartOfTensor | Fusion>;
}

export function addWeight(load: PlannedLoad, weight: PartOfTensor | Fusion): void {
  if ('members' in weight) load.fuse(weight.name, weight.members);
  else load.add(weight, weight.part);
}

export class TensorReader {
  readonly #closed = new AbortController();
  readonly closed = this.#closed.signal;

  constructor(
    readonly catalog: Catalog,
    readonly files: readonly ModelFile[],
    readonly located: Located,
  ) {}

  find(name: string, stored?: boolean): ModelTensor {
    return findTensor(this.catalog, name, stored);
  }

  /** The tensors that a filter chooses. */
  choose(filter: PlanConfig['filter']): ModelTensor[] {
    return Array.from(chooseWeights(this.catalog, { filter }), (weight) => (weight as Member).tensor);
  }

  part(tensor: ModelTensor, output: Output | undefined, part: SelectedRuns | undefined): PartOfTensor {
    return { tensor, index: this.catalog.indexOf(tensor), output, part };
  }

  /** The config, with the Q4_K layout that the model states unless the caller gives one. */
  withLayout<Config extends Pick<PlanConfig, 'q4kLayout'>>(config: Config): Config {
    return { ...config, q4kLayout: config?.q4kLayout ?? this.catalog.q4kLayout };
  }

  /** Resolves to the results in the order of the weights, unless they are streamed. */
  async load<Result>(
    { settings, weights, destination, stream, ...mode }: ModelLoad<Result>,
    { signal, onProgress }: TransferOptions,
    stop?: AbortSignal,
  ): Promise<Result[]> {
    checkTransferOptions({ signal, onProgress });
    return Operation.run([signal, stop, this.closed], async (operation) => {
      const load = new PlannedLoad(this.catalog.handle, settings);
      try {
        for (const weight of weights) {
          addWeight(load, weight);
          if (load.tensors.length % WEIGHTS_AT_ONCE === 0) await pace(operation);
        }
        const supply = { files: this.files, ...mode };
        return await runLoad(load, operation, { supply, destination, stream, onProgress });
      } finally {
        load.delete();
      }
    });
  }

  close(): void {
    this.#closed.abort(invalidArgument('The model is closed. Open it again to load from it.'));
    this.catalog.close();
    this.located.cache?.close();
  }
}
