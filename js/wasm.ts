// Loads the module and turns its answers into values and errors.
import createModule, { type MainModule } from '../wasm/prebuilt/tensorferry.js';
import { type ErrorCode, invalidArgument, TensorFerryError } from './errors.js';

/** Arrays and GPU buffers that a load writes to, by their numbers in it. */
export type LentBuffers = readonly (Uint8Array | GPUBuffer | undefined)[];

/** What is lent to C++ for one call, and found by wasm/shim/host.js. */
interface Lent {
  /** The arrays that the running call reads and writes, by the slot numbers that C++ was told. */
  slots: readonly Uint8Array[] | undefined;
  buffers: LentBuffers | undefined;
}

/** A view of JSON text in the heap, valid until the next call; undefined if the call failed. */
export type Answer = Uint8Array | undefined;

/** An Embind object, which must be deleted. */
export interface Handle {
  delete(): void;
}

/** Where the WebAssembly comes from. */
export interface InitOptions {
  /** Its URL, its bytes or the compiled module. By default it is loaded from beside this script. */
  readonly wasm?: string | URL | ArrayBuffer | ArrayBufferView | WebAssembly.Module;
}

/** @internal */
export type Module = Lent & MainModule;

let bindings: Module | undefined;
let loading: Promise<void> | undefined;
let disk: { readFile(url: URL): Promise<ArrayBufferView>; readonly scriptUrl: string } | undefined;

/** Makes `file:` URLs loadable. Only the Node entry point calls it. */
export function setWasmReader(reader: typeof disk): void {
  disk = reader;
}

async function compile(source: NonNullable<InitOptions['wasm']>): Promise<WebAssembly.Module> {
  if (source instanceof WebAssembly.Module) return source;
  // Not `instanceof URL`: Next.js replaces `new URL` with an object of its own.
  if (typeof source !== 'string' && !('href' in source)) return WebAssembly.compile(source as BufferSource);
  if (disk && `${source}`.startsWith('file:')) return compile(await disk.readFile(new URL(source)));
  const response = await fetch(source);
  if (!response.ok) throw new Error(`HTTP status ${response.status} for ${source}`);
  return WebAssembly.compile(await response.arrayBuffer());
}

/** Bundlers know this form of `new URL`: they copy the file, and rewrite the address. */
function besideThisScript(): string {
  const { href } = new URL('./tensorferry.wasm', import.meta.url);
  // On its server, Next.js gives the address that a page would use.
  if (disk && href.startsWith('/')) return new URL('tensorferry.wasm', disk.scriptUrl).href;
  // Before version 8, Vite's development server moves a package's scripts and leaves its other files behind.
  return href.replace('/node_modules/.vite/deps/', '/node_modules/tensorferry/dist/');
}

async function load(source: InitOptions['wasm']): Promise<void> {
  const module = await compile(source ?? besideThisScript());
  bindings = await new Promise((resolve, reject) => {
    const instantiateWasm = (
      imports: WebAssembly.Imports,
      receive: (instance: WebAssembly.Instance) => void,
    ) => {
      WebAssembly.instantiate(module, imports).then(receive).catch(reject);
    };
    createModule({ instantiateWasm }).then((created) => resolve(created as Module), reject);
  });
}

/** Loads the WebAssembly module, once. Async functions call this themselves; sync ones need it to be done. */
export function init(options: InitOptions = {}): Promise<void> {
  loading ??= load(options.wasm).catch((cause) => {
    loading = undefined;
    const message = `tensorferry.wasm could not be loaded (${cause}). Serve it, or pass it to init({ wasm }).`;
    throw new TensorFerryError('NOT_INITIALIZED', message, { cause });
  });
  return loading;
}

/** @internal */
export function wasm(): Module {
  if (bindings) return bindings;
  throw new TensorFerryError('NOT_INITIALIZED', 'Call `await init()` before using a synchronous function.');
}

const utf8 = new TextDecoder('utf-8', { ignoreBOM: true });

/** The error of the last call that failed. */
export function lastError(): TensorFerryError {
  const { code, message, file, tensor, offset } = wasm().lastError();
  const context = {
    file: file || undefined,
    tensor: tensor || undefined,
    offset: offset < 0 ? undefined : offset,
  };
  return new TensorFerryError(code as ErrorCode, message, context);
}

/** Throws the error of a call that returned false or undefined. */
export function check(outcome: unknown): asserts outcome {
  if (!outcome) throw lastError();
}

export function parse<T>(answer: Answer): T {
  check(answer);
  return JSON.parse(utf8.decode(answer));
}

/** The caller's own data, such as a location, as JSON for C++. */
export function toRequest(value: object, replacer?: (key: string, value: unknown) => unknown): string {
  try {
    return JSON.stringify(value, replacer);
  } catch (cause) {
    throw invalidArgument('Locations and options must be plain data, with numbers rather than bigints.', {
      cause,
    });
  }
}

/** Runs a call that reads or writes `arrays`, by their index, and writes to `buffers`. @internal */
export function withSlots<T>(
  arrays: readonly Uint8Array[],
  call: (module: Module) => T,
  buffers?: LentBuffers,
): T {
  const module = wasm();
  const { slots: outerSlots, buffers: outerBuffers } = module;
  module.slots = arrays;
  module.buffers = buffers;
  try {
    return call(module);
  } finally {
    module.slots = outerSlots;
    module.buffers = outerBuffers;
  }
}
