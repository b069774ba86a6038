// A load as C++ has planned and placed it. A weight is one entry of the result, and is known by its number.
import type {
  FormInfo,
  ModelHandle,
  PlaceColumns,
  PlanInfo,
  Planner,
  SelectedRuns,
  WeightColumns,
} from '../../wasm/prebuilt/tensorferry.js';
import type { TensorFerryError } from '../errors.js';
import type { CompanionRole, TensorLocation } from '../location.js';
import type { Output } from '../options.js';
import { check, lastError, wasm, withSlots } from '../wasm.js';
import { type InHand, withTensors } from './in-hand.js';
import { type LoadSettings, outputOf } from './settings.js';

export type NamedLocation = TensorLocation & { readonly name: string };

/** One thing delivered for a weight: itself, another materialization of it, or a companion. */
export interface Form extends Omit<FormInfo, 'shape' | 'outputs' | 'companion'> {
  readonly shape: readonly number[];
  readonly companion: CompanionRole | undefined;
  /** More than one only under `split`. `index` counts across the weight's forms. */
  readonly outputs: readonly { index: number; rowStart: number; rowCount: number; byteLength: number }[];
}

/** Weights that are alike share one. */
export interface WeightPlan extends PlanInfo {
  readonly forms: readonly [Form, ...Form[]];
}

/** A tensor, its index in C++, and the caller's `output` for it. */
export interface Wanted {
  readonly tensor: NamedLocation;
  readonly index: number;
  readonly output: Output | undefined;
}

function readPlan(planner: Planner, plan: number): WeightPlan {
  const info = wasm().describePlan(planner, plan);
  let outputCount = 0;
  const forms = Array.from({ length: info.formCount }, (_, i): Form => {
    const form = wasm().describeForm(planner, plan, i);
    const outputs = [];
    for (let at = 0; at < form.outputs.length; at += 3) {
      const [rowStart = 0, rowCount = 0, byteLength = 0] = form.outputs.subarray(at, at + 3);
      outputs.push({ index: outputCount++, rowStart, rowCount, byteLength });
    }
    const companion = (form.companion || undefined) as Form['companion'];
    return { ...form, shape: Object.freeze([...form.shape]), companion, outputs };
  });
  return { ...info, forms: forms as [Form, ...Form[]] };
}

/** Weights are added first, then any targets are aimed at, and then `place` is called. It must be deleted. */
export class PlannedLoad {
  readonly planner: Planner;
  /** By weight. A fused one has its own name, and the rest of its first tensor's location. */
  readonly tensors: NamedLocation[] = [];
  readonly #plans: WeightPlan[] = [];
  #weights: WeightColumns | undefined;
  #places: PlaceColumns | undefined;

  constructor(handle: ModelHandle, { settings, switches }: LoadSettings) {
    this.planner = new (wasm().Planner)(handle, settings, switches);
  }

  static inHand(
    held: InHand,
    settings: LoadSettings,
    output: Output | undefined,
    part?: SelectedRuns,
  ): PlannedLoad {
    return withTensors((tensors) => {
      held.addTo(tensors, output);
      const load = new PlannedLoad(tensors, settings);
      try {
        load.add({ tensor: { ...held.location, name: held.name }, index: 0, output }, part);
        withSlots(held.inputs, (module) => check(module.checkShapeInHand(load.planner)));
        return load;
      } catch (error) {
        load.delete();
        throw error;
      }
    });
  }

  add({ tensor, index, output }: Wanted, part?: SelectedRuns): void {
    const form = outputOf(output, tensor.name);
    check(part ? this.planner.addPart(index, form, part) : this.planner.add(index, form));
    this.tensors.push(tensor);
  }

  fuse(name: string, members: readonly [Wanted, ...Wanted[]]): void {
    for (const { tensor, index, output } of members)
      this.planner.addMember(index, outputOf(output, tensor.name));
    check(this.planner.fuse(name));
    const size = members.reduce((sum, { tensor }) => sum + (tensor.size ?? 0), 0);
    const { shape } = readPlan(this.planner, this.planner.planCount() - 1).forms[0];
    this.tensors.push(Object.freeze({ ...members[0].tensor, name, shape, size }));
  }

  nameOf(weight: number): string {
    return (this.tensors[weight] as NamedLocation).name;
  }

  get #columns(): WeightColumns {
    this.#weights ??= this.planner.weights();
    return this.#weights;
  }

  planOf(weight: number): WeightPlan {
    const plan = this.#columns.plan[weight] as number;
    this.#plans[plan] ??= readPlan(this.planner, plan);
    return this.#plans[plan];
  }

  /** Outputs are numbered across the load. Once it is placed, a weight past the last gives their count. */
  firstOutput(weight: number): number {
    return this.#columns.firstOutput[weight] ?? this.places.buffer.length;
  }

  /** Places every output that has no target. By default, the first that is refused ends it. */
  place(refuse: Refuse = rethrow): void {
    const refusals = this.planner.place();
    for (let i = 0; i < refusals; i++) refuse(this.planner.refusal(i), lastError());
    this.#places = this.planner.places();
  }

  /** Buffers are numbered too, the caller's first. For the CPU, each is an array. */
  get places(): PlaceColumns {
    return this.#places as PlaceColumns;
  }

  delete(): void {
    this.planner.delete();
  }
}

/** Is told why a weight cannot be placed. */
export type Refuse = (weight: number, error: TensorFerryError) => void;

export const rethrow: Refuse = (_weight, error) => {
  throw error;
};
