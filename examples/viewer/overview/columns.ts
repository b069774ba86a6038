// What the overview says of each tensor, in its table and in its CSV file.
import type { TensorDiff, TensorScan } from 'tensorferry/inspect';
import { formatCount, formatShare, formatValue } from '../ui/numbers.js';

/** A scanned tensor. It has the measures of a difference if it was compared with a second model's. */
export type Row = TensorScan & Partial<TensorDiff>;

export interface Column {
  /** Its heading in a CSV file, and its name in the address. */
  readonly id: string;
  /** Its heading on the page. A column without one is only exported. */
  readonly label: string | undefined;
  /** Its least width on the page, in pixels. */
  readonly width: number;
  /** The figure in full. */
  value(row: Row): string | number | undefined;
  text(row: Row): string;
  /** Whether the figure is a sign of damage. */
  alarms?(row: Row): boolean;
}

type Measure = { [Name in keyof Row]-?: Row[Name] extends number | undefined ? Name : never }[keyof Row];

const brief = (value: number) => formatValue(value, 4);

function measure(id: Measure, label?: string, format = brief, width = 86): Column {
  return { id, label, width, value: (row) => row[id], text: (row) => format(row[id] as number) };
}

function words(id: string, label: string | undefined, text: (row: Row) => string): Column {
  return { id, label, width: 92, value: text, text };
}

const faults = (id: Measure, label: string, width = 60): Column => ({
  ...measure(id, label, formatCount, width),
  alarms: (row) => !!row[id],
});

export const notFiniteCount = (row: Row) => row.nanCount + row.infCount;
export const zeroShare = (row: Row) => row.zeroCount / (row.valid + notFiniteCount(row) || 1);
export const isAllZeros = (row: Row) => zeroShare(row) === 1;

const TYPE = words('type', 'Type', (row) => row.type);

const DIFFERENCE: Column[] = [
  measure('relativeError', 'Relative error'),
  measure('cosine', 'Cosine', (value) => formatValue(value, 7)),
  TYPE,
  words('typeB', 'Other type', (row) => `${row.typeB}`),
  measure('bitsB'),
  measure('rmse', 'RMSE'),
  measure('maxError', 'Largest error', brief, 92),
  faults('nonFiniteChanges', 'NaN, ∞ changed', 72),
];

const OWN: Column[] = [
  measure('bits', 'Bits', (value) => formatValue(value, 3), 52),
  measure('mean', 'Mean'),
  measure('std', 'Deviation'),
  measure('min', 'Minimum'),
  measure('max', 'Maximum'),
  measure('zeroCount'),
  {
    id: 'zeroShare',
    label: 'Zeros',
    width: 80,
    value: zeroShare,
    text: (row) => formatShare(zeroShare(row), 1),
    alarms: isAllZeros,
  },
  faults('nanCount', 'NaN'),
  faults('infCount', 'Infinite'),
];

export function columnsFor(compared: boolean): Column[] {
  return [
    words('name', 'Tensor', (row) => row.name),
    ...(compared ? DIFFERENCE : [TYPE]),
    words('shape', undefined, (row) => `[${row.shape.join(', ')}]`),
    measure('layer'),
    measure('size'),
    ...OWN,
  ];
}
