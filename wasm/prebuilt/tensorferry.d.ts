// TypeScript bindings for emscripten-generated code.  Automatically generated at compile time.
interface WasmModule {
}

type EmbindString = ArrayBuffer|Uint8Array|Uint8ClampedArray|Int8Array|string;
export interface ClassHandle {
  isAliasOf(other: ClassHandle): boolean;
  delete(): void;
  deleteLater(): this;
  isDeleted(): boolean;
  // @ts-ignore - If targeting lower than ESNext, this symbol might not exist.
  [Symbol.dispose](): void;
  clone(): this;
}
export type TensorColumns = {
  described: Uint8Array,
  names: Uint8Array,
  numbers: Float64Array
};

export interface ModelHandle extends ClassHandle {
}

export type Choice = {
  variant: string,
  path: string,
  files: string[]
};

export interface ModelReader extends ClassHandle {
  advance(): boolean;
  complete(): boolean;
  wantedFileCount(): number;
  wantedFile(index: number): WantedFile;
  parseSome(file: number): boolean;
  wantedContentCount(): number;
  supplyContent(index: number, count: number): boolean;
  fileState(file: number): FileState;
  wantedContent(index: number): WantedBytes;
  supply(file: number, count: number, size: number, seekable: boolean): boolean;
  start(entry: string | undefined, listing: readonly string[], config: string | undefined, variant: EmbindString, partial: boolean): boolean;
  supplyNothing(file: number, refused: boolean, message: EmbindString): boolean;
}

export interface TensorsInHand extends ModelHandle {
  assumeCompanions(): void;
  requireCompanions(): boolean;
  add(location: EmbindString, name: EmbindString, byteLength: number): number;
  addCompanion(role: EmbindString, location: EmbindString, byteLength: number): boolean;
}

export interface Pairings extends ClassHandle {
  sink(tensor: number, second: boolean): ValueSink;
  close(tensor: number): void;
  summary(tensor: number): Summary;
  distance(tensor: number): Distance;
  lead(): number;
}

export interface ValueSink extends ClassHandle {
}

export interface Summarizer extends ValueSink {
  take(count: number, wide: boolean): void;
  summary(): Summary;
}

export interface Statistics extends Summarizer {
  percentile(percent: number): number;
}

export interface Histogram extends ValueSink {
  counts(): Float64Array;
  bin(statistics: Statistics): void;
  totals(): HistogramTotals;
}

export interface Runner extends ClassHandle {
  readOverflow(): GPUBuffer;
  useDevice(device: GPUDevice): void;
  decodeOnCpu(): void;
  useSink(sink: ValueSink | null): void;
  submit(): void;
  blameOverflow(step: number): void;
  run(step: number, firstSlot: number): number;
}

export type StepColumns = {
  weight: Float64Array,
  newBytes: Float64Array,
  needCount: Float64Array,
  spanCount: Float64Array,
  input: Float64Array,
  file: Float64Array,
  offset: Float64Array,
  size: Float64Array
};

export interface DestinationValue<T extends number> {
  value: T;
}
export type Destination = DestinationValue<0>|DestinationValue<1>|DestinationValue<2>;

export type WeightColumns = {
  plan: Float64Array,
  firstOutput: Float64Array
};

export type PlaceColumns = {
  buffer: Float64Array,
  offset: Float64Array,
  bufferSizes: Float64Array
};

export interface Load extends ClassHandle {
  planCount(): number;
  stepCount(): number;
}

export interface Planner extends Load {
  weights(): WeightColumns;
  places(): PlaceColumns;
  add(tensor: number, output: Output): boolean;
  addPart(tensor: number, output: Output, runs: SelectedRuns): boolean;
  addMember(tensor: number, output: Output): void;
  place(): number;
  refusal(index: number): number;
  addBuffer(size: number, writable: boolean, bindable: boolean): number;
  aim(output: number, buffer: number, offset: number): boolean;
  fuse(name: EmbindString): boolean;
}

export interface RoleValue<T extends number> {
  value: T;
}
export type Role = RoleValue<0>|RoleValue<1>|RoleValue<2>|RoleValue<3>|RoleValue<4>|RoleValue<5>|RoleValue<6>|RoleValue<7>|RoleValue<8>|RoleValue<9>|RoleValue<10>;

export interface LayoutValue<T extends number> {
  value: T;
}
export type Layout = LayoutValue<0>|LayoutValue<1>|LayoutValue<2>;

export interface ProcessorValue<T extends number> {
  value: T;
}
export type Processor = ProcessorValue<0>|ProcessorValue<1>|ProcessorValue<2>;

export interface OutputValue<T extends number> {
  value: T;
}
export type Output = OutputValue<0>|OutputValue<1>|OutputValue<2>|OutputValue<3>|OutputValue<4>|OutputValue<5>|OutputValue<6>;

export interface RouteFunctionValue<T extends number> {
  value: T;
}
export type RouteFunction = RouteFunctionValue<0>|RouteFunctionValue<1>|RouteFunctionValue<2>|RouteFunctionValue<3>|RouteFunctionValue<4>|RouteFunctionValue<5>|RouteFunctionValue<6>|RouteFunctionValue<7>|RouteFunctionValue<8>;

export interface WeightShader extends ClassHandle {
  codebook(): Uint8Array;
  parameters(): Uint8Array;
  rows(): number;
  columns(): number;
  bindingCount(): number;
  binding(index: number): WeightBinding;
  addPiece(input: number, byteLength: number, skew: number): void;
  write(tensors: ModelHandle, options: WeightOptions): boolean;
  code(): string;
}

export type SelectedRuns = {
  experts: Float64Array | undefined,
  dropsExpertDimension: boolean,
  rows: Float64Array | undefined,
  elements: Float64Array | undefined
};

export type Predicates = {
  isPackedQ4K: boolean,
  shouldUseFusedQ4K: boolean,
  narrowsToF16: boolean,
  hasColumnLayout: boolean,
  isW4A16FusedEligible: boolean,
  isLiteRTFusedEligible: boolean
};

export type DtypeRecord = {
  name: string,
  ggmlId: number,
  blockSize: number,
  blockBytes: number,
  quantized: boolean,
  decodable: boolean,
  needsCompanions: boolean,
  keepsItsType: boolean,
  array: string
};

export type Switches = {
  routeFunction: RouteFunction,
  decodeOn: Processor,
  hasF16: boolean,
  hasSubgroups: boolean,
  fallbackAdapter: boolean,
  keepF32Weights: boolean,
  allowF32UpcastNonMatmul: boolean,
  useFusedQ4K: boolean,
  mixedQ4K: boolean,
  q4kLayout: Layout,
  q4kFusedRoleBits: number,
  preferCpuDequant: boolean,
  forceGpuDequant: boolean,
  failOnCpuDequantPath: boolean
};

export type WeightBinding = {
  isCodebook: boolean,
  isParameters: boolean,
  input: number,
  piece: number
};

export type CatalogSummary = {
  format: 'gguf' | 'safetensors' | 'rdrr',
  shardCount: number,
  tensorCount: number,
  storedCount: number,
  listed: Uint32Array,
  folder: string,
  unverifiable: string,
  q4kLayout: string,
  warnings: string[],
  bigEndian: boolean,
  countWidth: number
};

export type WantedFile = {
  file: number,
  path: string
};

export type ShardInfo = {
  path: string,
  size: number,
  sha256: string,
  file: number
};

export type PlanInfo = {
  decodesOnGpu: boolean,
  decodesOnCpu: boolean,
  adoptsInput: boolean,
  isUnchanged: boolean,
  reason: string,
  warn: boolean,
  fetchBytes: number,
  formCount: number,
  firstRun: Float64Array
};

export type FormInfo = {
  name: string,
  dtype: string,
  asStored: boolean,
  byColumns: boolean,
  bigEndian: boolean,
  shape: Float64Array,
  byteLength: number,
  companion: string,
  array: string,
  outputs: Float64Array,
  scaleDtype: string,
  groupsPerRow: number,
  groupSize: number
};

export type FileState = {
  offset: number,
  length: number,
  atLeast: number,
  windowEnd: number,
  parsing: boolean,
  dataStart: number,
  keep: number
};

export type WantedBytes = {
  file: number,
  offset: number,
  length: number
};

export type Summary = {
  valid: number,
  min: number,
  max: number,
  mean: number,
  std: number,
  zeroCount: number,
  nanCount: number,
  infCount: number
};

export type Distance = {
  rmse: number,
  maxError: number,
  maxErrorIndex: number,
  relativeError: number,
  cosine: number,
  valid: number,
  nonFiniteCount: number,
  nonFiniteChanges: number
};

export type HistogramTotals = {
  rangeMin: number,
  rangeMax: number,
  zeroCount: number
};

export type ErrorRecord = {
  code: string,
  message: string,
  file: string,
  tensor: string,
  offset: number
};

export type Settings = {
  destination: Destination,
  maxBufferSize: number,
  maxBindingSize: number,
  bindingAlignment: number,
  split: boolean,
  pack: boolean,
  inputOnGpu: boolean
};

export type KernelInfo = {
  dtype: EmbindString,
  code: EmbindString,
  entryPoint: EmbindString
};

export type WeightOptions = {
  byColumns: boolean,
  group: number,
  binding: number,
  prefix: EmbindString,
  hasVector: boolean,
  vector: EmbindString,
  flushHalves: boolean
};

interface EmbindModule {
  ModelHandle: {};
  ModelReader: {
    new(): ModelReader;
  };
  takeTensors(reader: ModelReader): ModelHandle;
  missingShards(reader: ModelReader): string[];
  TensorsInHand: {
    new(): TensorsInHand;
  };
  Pairings: {
    new(): Pairings;
  };
  ValueSink: {};
  Summarizer: {
    new(): Summarizer;
  };
  Statistics: {
    new(_0: number): Statistics;
  };
  Histogram: {
    new(_0: number, _1: number, _2: number): Histogram;
  };
  Runner: {
    new(_0: Load): Runner;
  };
  Destination: {gpu: DestinationValue<0>, array: DestinationValue<1>, sink: DestinationValue<2>};
  Load: {};
  locate(load: Load): Float64Array;
  kernelsOf(load: Load): Float64Array;
  Planner: {
    new(_0: ModelHandle, _1: Settings, _2: Switches): Planner;
  };
  Role: {other: RoleValue<0>, embedding: RoleValue<1>, lm_head: RoleValue<2>, norm: RoleValue<3>, matmul: RoleValue<4>, conv: RoleValue<5>, expert: RoleValue<6>, router: RoleValue<7>, vision: RoleValue<8>, audio: RoleValue<9>, projector: RoleValue<10>};
  Layout: {unstated: LayoutValue<0>, row: LayoutValue<1>, col: LayoutValue<2>};
  Processor: {auto: ProcessorValue<0>, gpu: ProcessorValue<1>, cpu: ProcessorValue<2>};
  Output: {auto: OutputValue<0>, raw: OutputValue<1>, f32: OutputValue<2>, f16: OutputValue<3>, q8_0: OutputValue<4>, q4_0: OutputValue<5>, affine: OutputValue<6>};
  RouteFunction: {loadTensorToGPU: RouteFunctionValue<0>, loadQ4KFused: RouteFunctionValue<1>, loadQ4KDequant: RouteFunctionValue<2>, loadQ6K: RouteFunctionValue<3>, loadBF16: RouteFunctionValue<4>, loadFloat: RouteFunctionValue<5>, loadW4A16Fused: RouteFunctionValue<6>, loadW4A16Dequant: RouteFunctionValue<7>, loadLiteRTInt4Fused: RouteFunctionValue<8>};
  WeightShader: {
    new(): WeightShader;
  };
  checkShapeInHand(load: Load): boolean;
  dtypeCount(): number;
  describeDtype(index: number): DtypeRecord;
  listSteps(load: Load, first: number, count: number): StepColumns;
  predicates(tensors: ModelHandle, switches: Switches): Predicates;
  catalogSummary(reader: ModelReader): CatalogSummary;
  catalogTensors(reader: ModelReader, first: number, count: number): TensorColumns;
  choiceCount(reader: ModelReader): number;
  choice(reader: ModelReader, index: number): Choice;
  catalogShard(reader: ModelReader, index: number): ShardInfo;
  describePlan(load: Load, plan: number): PlanInfo;
  describeForm(load: Load, plan: number, form: number): FormInfo;
  convert(from: number, to: number, count: number): boolean;
  lastError(): ErrorRecord;
  heapBytes(): number;
  heapUsedBytes(): number;
  paddedSize(bytes: number): number;
  dtypeIndex(name: EmbindString): number;
  blameTensor(name: EmbindString): void;
  describeKernel(key: number): KernelInfo;
  wgslDecoder(dtype: EmbindString, buffer: EmbindString, prefix: EmbindString): string;
  catalogMetadata(reader: ModelReader): any;
  catalogConfig(reader: ModelReader): any;
  metadataValue(size: number, type: number, bigEndian: boolean, countWidth: number, rawStrings: boolean): any;
  keepPipeline(device: any, key: number, pipeline: any): void;
}

export type MainModule = WasmModule & EmbindModule;
export default function MainModuleFactory (options?: unknown): Promise<MainModule>;
