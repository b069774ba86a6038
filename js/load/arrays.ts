// Outputs that are typed arrays.
import { invalidArgument, TensorFerryError } from '../errors.js';
import type { CPUOptions, TypedArray } from '../options.js';
import type { FormPlan } from './bindings.js';
import { bytesOf, type TensorRequest } from './request.js';
import type { Destination, Job } from './run.js';

type ArrayConstructor = { new (length: number | ArrayBufferLike): TypedArray; BYTES_PER_ELEMENT: number };

export function arrayType(form: FormPlan): ArrayConstructor {
  return (globalThis as unknown as Record<string, ArrayConstructor>)[form.array] as ArrayConstructor;
}

export function checkOut(out: TypedArray, form: FormPlan, tensor: string): void {
  if (out[Symbol.toStringTag] === form.array && out.byteLength === form.byteLength) return;
  const length = form.byteLength / arrayType(form).BYTES_PER_ELEMENT;
  throw invalidArgument(`\`out\` must be a ${form.array} of length ${length}.`, { tensor });
}

export function allocate(form: FormPlan, tensor: string): TypedArray {
  const Type = arrayType(form);
  try {
    return new Type(form.byteLength / Type.BYTES_PER_ELEMENT);
  } catch (cause) {
    const message = `An array of ${form.byteLength} bytes could not be allocated. Read the tensor in \`rows\`.`;
    throw new TensorFerryError('OUT_OF_MEMORY', message, { tensor, cause });
  }
}

/** Stored bytes with their companions attached, in the form that `loadTensorToCPU` takes back. */
function withCompanions(
  { companions: given = {} }: TensorRequest['fields'],
  forms: FormPlan[],
  arrays: TypedArray[],
) {
  const companions = forms.slice(1).map(({ companion = 'scales', shape, byteLength }, i) => {
    const { dtype, bigEndian } = (given[companion] as (typeof given)[string]).location;
    return [
      companion,
      { bytes: arrays[i + 1], location: { dtype, shape, size: byteLength, ...(bigEndian && { bigEndian }) } },
    ];
  });
  return Object.defineProperty(arrays[0] as TypedArray, 'companions', {
    value: Object.fromEntries(companions),
    configurable: true,
  });
}

/** Each array is allocated when its first bytes arrive. */
export function arrayDestination({
  out,
  q4kLayout,
}: Pick<CPUOptions, 'out' | 'q4kLayout'>): Destination<TypedArray> {
  const filling = new Map<Job, TypedArray[]>();
  const arraysOf = (job: Job) => {
    const arrays =
      filling.get(job) ??
      job.plan.forms.map((form, i) => (!i && out) || allocate(form, job.request.fields.name));
    filling.set(job, arrays);
    return arrays;
  };
  return {
    config: { destination: 'array', q4kLayout },
    accept: ({ plan, request }) => out && checkOut(out, plan.forms[0], request.fields.name),
    array: (job, output) => bytesOf(arraysOf(job)[output], '`out`'),
    take(job) {
      const arrays = arraysOf(job);
      filling.delete(job);
      return arrays[1]
        ? withCompanions(job.request.fields, job.plan.forms, arrays)
        : (arrays[0] as TypedArray);
    },
  };
}
