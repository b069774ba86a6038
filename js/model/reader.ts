// An open model's inner workings, shared by its public face and the analysis functions.
import { Operation } from '../async/operation.js';
import type { Catalog } from '../catalog/catalog.js';
import { invalidArgument, TensorFerryError } from '../errors.js';
import type { CompanionFields, TensorRequest } from '../load/request.js';
import { type LoadSetup, runLoad } from '../load/run.js';
import type { ModelTensor } from '../location.js';
import type { PlanConfig, TransferOptions } from '../options.js';
import type { ModelFile } from '../transfer/transfer.js';
import type { Located } from './locate.js';

export class TensorReader {
  readonly #closed = new AbortController();
  readonly closed = this.#closed.signal;

  constructor(
    readonly catalog: Catalog,
    readonly files: readonly ModelFile[],
    readonly located: Located,
  ) {}

  find(name: string, stored?: boolean): ModelTensor {
    const { tensors, storedTensors } = this.catalog;
    const tensor = (stored ? undefined : tensors.get(name)) ?? storedTensors.get(name);
    if (tensor) return tensor;
    const message = `The model has no tensor ${JSON.stringify(name)}. \`model.tensors\` lists those it has.`;
    throw new TensorFerryError('NOT_FOUND', message, { tensor: name });
  }

  request(location: ModelTensor, fields: object): TensorRequest {
    const companions: CompanionFields = {};
    for (const { role, tensorId } of location.storage?.companions ?? []) {
      companions[role] = { location: this.find(tensorId, true) };
    }
    return {
      fields: { name: location.name, location, companions, ...fields },
      inputs: [location, ...Object.values(companions).map((companion) => companion.location)],
    };
  }

  /** The requests for the tensors that a config chooses. */
  *requests({ filter, output }: Pick<PlanConfig, 'filter' | 'output'>): Generator<TensorRequest> {
    const named = Array.isArray(filter);
    if (filter && !named && typeof filter !== 'function')
      throw invalidArgument('`filter` must be a function or an array of names.');
    for (const tensor of named
      ? [...new Set<string>(filter)].map((name) => this.find(name))
      : this.catalog.tensors.values()) {
      if (typeof filter === 'function' && !filter(tensor)) continue;
      yield this.request(tensor, { output: typeof output === 'function' ? output(tensor) : output });
    }
  }

  /** The config, with the Q4_K layout that the model states unless the caller gives one. */
  withLayout<Config extends Pick<PlanConfig, 'q4kLayout'>>(config: Config): Config {
    return { ...config, q4kLayout: config?.q4kLayout ?? this.catalog.q4kLayout };
  }

  load<Result>(
    setup: Omit<LoadSetup<Result>, 'files'>,
    { signal, onProgress }: TransferOptions,
    stop?: AbortSignal,
  ): Promise<Map<string, Result>> {
    return Operation.run([signal, stop, this.#closed.signal], (operation) =>
      runLoad(operation, { ...setup, files: this.files, onProgress }),
    );
  }

  close(): void {
    this.#closed.abort(invalidArgument('The model is closed. Open it again to load from it.'));
    this.catalog.close();
    this.located.cache?.close();
  }
}
