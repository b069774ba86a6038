// Outputs that are typed arrays.
import { isAbsent } from '../checks.js';
import { invalidArgument, TensorFerryError } from '../errors.js';
import type { TypedArray } from '../options.js';
import { deliveredLocation } from './delivered.js';
import type { Form, NamedLocation, PlannedLoad } from './planned.js';
import type { Destination } from './run.js';

type ArrayConstructor = { new (length: number | ArrayBufferLike): TypedArray; BYTES_PER_ELEMENT: number };

/** The name of an array's type, and its size. */
export type ArrayShape = Pick<Form, 'array' | 'byteLength'>;

export function arrayType({ array }: Pick<Form, 'array'>): ArrayConstructor {
  return (globalThis as unknown as Record<string, ArrayConstructor>)[array] as ArrayConstructor;
}

export function checkOut(out: TypedArray | undefined, form: ArrayShape, tensor?: string): void {
  if (isAbsent(out) || (out[Symbol.toStringTag] === form.array && out.byteLength === form.byteLength)) return;
  const length = form.byteLength / arrayType(form).BYTES_PER_ELEMENT;
  throw invalidArgument(`\`out\` must be a ${form.array} of length ${length}.`, { tensor });
}

export function allocate(form: ArrayShape, tensor?: string): TypedArray {
  const Type = arrayType(form);
  try {
    return new Type(form.byteLength / Type.BYTES_PER_ELEMENT);
  } catch (cause) {
    const message = `An array of ${form.byteLength} bytes could not be allocated. Read the tensor in \`rows\`.`;
    throw new TensorFerryError('OUT_OF_MEMORY', message, { tensor, cause });
  }
}

/** Each array is allocated when its first bytes arrive. `out` is for a load of one tensor. */
export class ArrayDestination implements Destination<TypedArray> {
  readonly buffers: (Uint8Array | undefined)[] = [];
  readonly roundBytes = 4 * 2 ** 20;
  /** The main array of each weight that is being filled. */
  readonly #filling = new Map<number, TypedArray>();
  #load!: PlannedLoad;

  constructor(readonly out?: TypedArray) {}

  start(load: PlannedLoad): void {
    this.#load = load;
    load.place();
    this.buffers.length = load.places.bufferSizes.length;
    if (!isAbsent(this.out)) checkOut(this.out, load.planOf(0).forms[0], load.nameOf(0));
  }

  /** Each form is one output, in an array of its own. */
  #numberOf(weight: number, form: number): number {
    return this.#load.places.buffer[this.#load.firstOutput(weight) + form] as number;
  }

  open(weight: number): void {
    if (this.#filling.has(weight)) return;
    for (const [i, form] of this.#load.planOf(weight).forms.entries()) {
      const array = (i ? undefined : this.out) ?? allocate(form, this.#load.nameOf(weight));
      if (!i) this.#filling.set(weight, array);
      this.buffers[this.#numberOf(weight, i)] = new Uint8Array(
        array.buffer,
        array.byteOffset,
        array.byteLength,
      );
    }
  }

  /** Codes carry their location and their companions, in the form that `loadTensorToCPU` takes back. */
  take(weight: number): TypedArray {
    const array = this.#filling.get(weight) as TypedArray;
    const plan = this.#load.planOf(weight);
    const locationOf = (form: Form) =>
      deliveredLocation(form, this.#load.tensors[weight] as NamedLocation, plan);
    const companions: Record<string, object> = {};
    for (const [i, form] of plan.forms.entries()) {
      const number = this.#numberOf(weight, i);
      if (form.companion)
        companions[form.companion] = { bytes: this.buffers[number], location: locationOf(form) };
      this.buffers[number] = undefined;
    }
    this.#filling.delete(weight);
    if (plan.forms.length === 1) return array;
    return Object.defineProperties(array, {
      companions: { value: companions, configurable: true },
      location: { value: locationOf(plan.forms[0]), configurable: true },
    });
  }
}
