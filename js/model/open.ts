import { Operation } from '../async/operation.js';
import { type Catalog, type CatalogOptions, readCatalog } from '../catalog/catalog.js';
import type { HubOptions } from '../hub/index.js';
import type { ModelSource, SourceOptions } from '../source/origin.js';
import { hashEntry, type VerifyOptions, verifiedFiles } from '../transfer/verification.js';
import { init } from '../wasm.js';
import { locate } from './locate.js';
import { Model } from './model.js';
import { TensorReader } from './reader.js';

/** How a model is opened. */
export interface OpenOptions extends SourceOptions, HubOptions, VerifyOptions, CatalogOptions {
  /** Aborts the opening. Each load takes its own signal. */
  signal?: AbortSignal | undefined;
}

/** Reads a model's headers, and nothing more. The format is told from the content. */
export function openModel(source: ModelSource, options: OpenOptions = {}): Promise<Model> {
  return Operation.run([options.signal], async (operation) => {
    // The first requests leave while the module is still on its way.
    const ready = init();
    ready.catch(() => {});
    const located = await locate(source, options, operation.signal);
    const { origin, cache } = located;
    origin.entry?.begin?.();
    let catalog: Catalog | undefined;
    try {
      await operation.until(ready);
      const hashed = options.sha256 === undefined ? undefined : await hashEntry(origin, options.sha256);
      catalog = await readCatalog({ ...origin, entry: hashed ?? origin.entry }, options, operation);
      const files = await verifiedFiles(catalog, options.verify, hashed);
      operation.signal.throwIfAborted();
      cache?.commit();
      return new Model(new TensorReader(catalog, files, located));
    } catch (error) {
      (catalog ?? origin.entry)?.close();
      cache?.close();
      throw error;
    }
  });
}
