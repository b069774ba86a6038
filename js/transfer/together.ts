// Lets calls that are made together share one pass, and so its requests, its memory and its hashing.
import { onAbort } from '../async/abort.js';
import { Operation } from '../async/operation.js';
import { breathe } from '../async/pace.js';
import { TensorFerryError } from '../errors.js';
import { runPass } from './pass.js';
import {
  at,
  type Deliver,
  type OpenFile,
  type OpenFiles,
  type Reads,
  type Ready,
  spanCount,
  stepCount,
  type TransferMode,
} from './reads.js';

/** When a call that still wanted more than this is given up, the others start again without its bytes. */
const ABANDONED_BYTES = 4 * 2 ** 20;

class Call {
  /** 1 for each step that has been delivered. */
  readonly delivered: Uint8Array;
  stepsLeft: number;
  /** The delivery in progress. It never rejects. */
  delivering: Promise<void> | undefined;
  /** Resolves when the call has all that it needs from the pass. */
  readonly served: Promise<void>;
  finish = () => {};

  constructor(
    readonly reads: Reads,
    readonly files: OpenFiles,
    readonly operation: Operation,
    readonly deliver: Deliver,
    readonly mode: TransferMode,
  ) {
    this.stepsLeft = stepCount(reads);
    this.delivered = new Uint8Array(this.stepsLeft);
    this.served = new Promise((resolve) => (this.finish = resolve));
  }

  get alive(): boolean {
    return !this.operation.signal.aborted;
  }

  get waitsForHash(): boolean {
    return [...this.files.values()].some(({ hashing }) => hashing?.due);
  }

  get bytesLeft(): number {
    const { firstSpan, size } = this.reads;
    return this.delivered.reduce((sum, done, step) => sum + (done ? 0 : at(size, at(firstSpan, step))), 0);
  }

  async receive(ready: Ready): Promise<void> {
    if (!this.alive) return;
    for (const step of ready.steps) this.delivered[step] = 1;
    this.delivering = this.deliver(ready).catch(this.operation.fail);
    await this.delivering;
    this.stepsLeft -= ready.steps.length;
    if (!this.stepsLeft && !this.waitsForHash) this.finish();
  }
}

/** The steps that some calls still need, as the reads of one, with the way back to each call's own steps. */
function combine(calls: Call[]): { reads: Reads; deliver: Deliver } {
  const steps = calls.reduce((sum, call) => sum + call.stepsLeft, 0);
  const spans = calls.reduce((sum, call) => sum + spanCount(call.reads), 0);
  const callOf = new Uint32Array(steps);
  const ownStep = new Uint32Array(steps);
  const inputCount = new Uint8Array(steps);
  const reads = {
    firstSpan: new Uint32Array(steps + 1),
    input: new Uint8Array(spans),
    file: new Uint32Array(spans),
    offset: new Float64Array(spans),
    size: new Uint32Array(spans),
    tensorOf: (step: number) => at(calls, at(callOf, step)).reads.tensorOf(at(ownStep, step)),
  };
  let step = 0;
  let span = 0;
  calls.forEach(({ reads: { firstSpan, input, file, offset, size }, delivered }, index) => {
    delivered.forEach((done, own) => {
      if (done) return;
      let inputs = 0;
      for (let from = at(firstSpan, own); from < at(firstSpan, own + 1); from++, span++) {
        if (!inputs || input[from] !== input[from - 1]) inputs++;
        reads.input[span] = at(input, from);
        reads.file[span] = at(file, from);
        reads.offset[span] = at(offset, from);
        reads.size[span] = at(size, from);
      }
      callOf[step] = index;
      ownStep[step] = own;
      inputCount[step] = inputs;
      reads.firstSpan[++step] = span;
    });
  });

  const deliver: Deliver = async ({ steps, bytes }) => {
    const shares = new Map<Call, Ready>();
    let next = 0;
    for (const step of steps) {
      const call = at(calls, at(callOf, step));
      const share = shares.get(call) ?? { steps: [], bytes: [], inOrder: false };
      shares.set(call, share);
      share.steps.push(at(ownStep, step));
      for (const end = next + at(inputCount, step); next < end; ) share.bytes.push(at(bytes, next++));
    }
    await Promise.all([...shares].map(([call, share]) => call.receive(share)));
  };
  return { reads, deliver };
}

function filesOf(calls: Call[]): OpenFiles {
  const files = new Map<number, OpenFile>();
  const reach = (file: OpenFile | undefined) => (file ? (file.hashing?.until ?? 0) : -1);
  for (const call of calls) {
    for (const [index, file] of call.files) if (reach(file) > reach(files.get(index))) files.set(index, file);
  }
  return files;
}

/** Never rejects: each call is finished, or its operation is failed. */
async function serve(calls: Call[]): Promise<void> {
  const needy = calls.filter((call) => call.alive && call.stepsLeft);
  const pass = new Operation();
  const files = filesOf(needy);
  const canRestart = [...files.values()].every(({ source }) => source.seekable);
  let alive = needy.length;
  const listening = needy.map((call) =>
    onAbort(call.operation.signal, () => {
      const isWanted =
        --alive && needy.some((other) => other.alive && (other.stepsLeft || other.waitsForHash));
      if (!isWanted || (canRestart && call.bytesLeft > ABANDONED_BYTES)) pass.fail(pass);
    }),
  );
  const { reads, deliver } = combine(needy);
  // Alone, a call of one step would have read through no gap at all.
  const sparing = needy.every(({ mode, reads }) => mode.sparing || stepCount(reads) === 1);
  const failure = await runPass(reads, files, pass, deliver, { sparing }).catch((error) => error);
  for (const stopListening of listening) stopListening();

  const unserved = needy.filter((call) => call.alive && call.stepsLeft);
  // An outage is everybody's. A missing or short file may not be, so each call finds that out for itself.
  const isOwn =
    failure instanceof TensorFerryError && failure.code !== 'NETWORK' && canRestart && needy.length > 1;
  if (failure === pass && unserved.length) await serve(unserved);
  else if (isOwn) await Promise.all(unserved.map((call) => serve([call])));
  else if (failure && failure !== pass)
    for (const call of needy) if (call.stepsLeft || call.waitsForHash) call.operation.fail(failure);
  for (const call of calls) call.finish();
}

/** The calls that are waiting for company, by model. */
const gathering = new WeakMap<object, Call[]>();

/** Delivers a call's steps, in one pass with those of the other calls on `model` that come at the same time. */
export async function runTogether(
  model: object,
  reads: Reads,
  files: OpenFiles,
  operation: Operation,
  deliver: Deliver,
  mode: TransferMode,
): Promise<void> {
  const call = new Call(reads, files, operation, deliver, mode);
  const calls = gathering.get(model) ?? [];
  gathering.set(model, calls);
  if (calls.push(call) === 1) {
    // A request is worth waiting a task for, and another while calls keep coming. A local read is not.
    const remote = [...files.values()].some(({ source }) => source.remote);
    for (let count = 0; count < calls.length; await (remote ? breathe() : undefined)) count = calls.length;
    gathering.delete(model);
    if (calls.length === 1) return runPass(reads, files, operation, deliver, mode);
    serve(calls);
  }
  await operation.until(call.served).finally(() => call.delivering);
  operation.signal.throwIfAborted();
}
