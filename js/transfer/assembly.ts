// Puts each step's inputs together from windows, in whatever order and cuts they arrive.
import { at, type Reads, type Ready } from './reads.js';
import type { Window } from './stretch.js';

/** A step of which only some bytes have come. */
interface Incomplete {
  missing: number;
  readonly inputs: (Uint8Array | undefined)[];
  readonly inputSizes: number[];
  /** For each of its spans, the input that it belongs to and where in that it starts. */
  readonly places: (readonly [input: number, start: number])[];
}

export class Assembly {
  readonly #incomplete = new Map<number, Incomplete>();

  constructor(
    readonly reads: Reads,
    readonly stepOf: Uint32Array,
  ) {}

  /** Adds the steps that a window's bytes complete to `ready`. They may use the bytes in place; the rest get copies. */
  receive(
    { start, continued, spans }: Window,
    bytes: Uint8Array,
    ready: Pick<Ready, 'steps' | 'bytes'>,
  ): void {
    const { firstSpan, offset, size } = this.reads;
    const { buffer, byteOffset, length } = bytes;
    const borrowed: [Incomplete, number][] = [];
    const take = (span: number) => {
      const step = at(this.stepOf, span);
      const from = at(offset, span) - start;
      const begin = Math.max(from, 0);
      const piece = new Uint8Array(
        buffer,
        byteOffset + begin,
        Math.min(from + at(size, span), length) - begin,
      );
      if (piece.length === size[span] && at(firstSpan, step + 1) - at(firstSpan, step) === 1) {
        ready.steps.push(step);
        ready.bytes.push(piece);
        return;
      }
      const state = this.#incomplete.get(step) ?? this.#begin(step);
      const [input, place] = at(state.places, span - at(firstSpan, step));
      if (piece.length === state.inputSizes[input]) {
        state.inputs[input] = piece;
        borrowed.push([state, input]);
      } else {
        state.inputs[input] ??= new Uint8Array(at(state.inputSizes, input));
        state.inputs[input].set(piece, place + begin - from);
      }
      state.missing -= piece.length;
      if (state.missing) return;
      this.#incomplete.delete(step);
      ready.steps.push(step);
      for (const view of state.inputs) ready.bytes.push(view as Uint8Array);
    };
    continued.forEach(take);
    spans.forEach(take);
    copyOut(borrowed);
  }

  #begin(step: number): Incomplete {
    const { firstSpan, input, size } = this.reads;
    const state: Incomplete = { missing: 0, inputs: [], inputSizes: [], places: [] };
    for (let span = at(firstSpan, step); span < at(firstSpan, step + 1); span++) {
      if (!state.missing || input[span] !== input[span - 1]) state.inputSizes.push(0);
      const last = state.inputSizes.length - 1;
      state.places.push([last, at(state.inputSizes, last)]);
      state.inputSizes[last] = at(state.inputSizes, last) + at(size, span);
      state.missing += at(size, span);
    }
    this.#incomplete.set(step, state);
    return state;
  }
}

/** Gives steps that are still waiting their own copies. Those that want the very same bytes share one. */
function copyOut(borrowed: [Incomplete, number][]): void {
  let original: Uint8Array | undefined;
  let copy: Uint8Array | undefined;
  for (const [{ missing, inputs }, input] of borrowed) {
    if (!missing) continue;
    const view = inputs[input] as Uint8Array;
    if (view.byteOffset !== original?.byteOffset || view.length !== original.length) copy = view.slice();
    original = view;
    inputs[input] = copy;
  }
}
