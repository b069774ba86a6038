// The whole model at once: whether it is healthy, and how it differs from a second one.
import type { ModelTensor } from 'tensorferry';
import type { Comparison } from '../open/comparison.js';
import type { Opened } from '../open/opened.js';
import { button, el, fill, note } from '../ui/dom.js';
import { latest } from '../ui/job.js';
import { columnsFor, type Row } from './columns.js';
import { saveCSV } from './csv.js';
import { type Finding, findingsOf, findingsView } from './findings.js';
import { layerChart } from './layer-chart.js';
import { Scan, scanControls } from './scan.js';
import { scanTable } from './table.js';
import { verdict } from './verdict.js';

const ALONE =
  'A scan reads every tensor once, and gives its spread, extremes, zeros, NaNs and infinities. Add a second model to see what a quantization or a fine-tune changed, and where.';
const COMPARED =
  'Tensors of the same name and shape are read from both models. The relative error is the length of the difference over that of this model’s tensor.';
const NOTHING_SHARED = 'The two models have no readable tensor of the same name and shape.';

/** Shows the values of a tensor, with the element at `flatIndex` selected. */
type ShowValues = (tensor: ModelTensor, flatIndex?: number) => void;

function scanView(scan: Scan, signal: AbortSignal, showValues: ShowValues): HTMLElement {
  const { own, rows, plan } = scan;
  const compared = !!scan.other;
  const columns = columnsFor(compared);
  const findingsHolder = el('div');
  const foreseen = findingsOf(plan);
  let findings: Finding[] = [];
  const onChoose = ({ name, maxError, maxErrorIndex }: Row) =>
    showValues(own.model.tensors.get(name) as ModelTensor, maxError ? maxErrorIndex : undefined);
  const table = scanTable({ columns, length: plan.tensorCount, rows, onChoose });
  const chart = layerChart({ compared, names: [...own.model.tensors.keys()], rows, onChoose });
  const summary = el('div', 'grows');
  const intro = note(!compared ? ALONE : plan.tensorCount ? COMPARED : NOTHING_SHARED);

  function exportRows() {
    const blanks = columns.slice(1).map(() => undefined);
    saveCSV(`${own.fileName}.${compared ? 'diff' : 'scan'}.csv`, [
      [...columns.map(({ id }) => id), 'finding'],
      ...table.sortedRows().map((row) => [...columns.map(({ value }) => value(row)), undefined]),
      ...findings.map(({ name, kind, details }) => [name, ...blanks, [kind, ...details].join(' · ')]),
    ]);
  }

  const results = el(
    'div',
    'stack results',
    el('div', 'row', summary, button('Export CSV', exportRows)),
    chart.element,
    table.element,
  );

  let drawn = -1;
  function refresh() {
    // Drawing the same rows again would lose the bar that the visitor has chosen.
    if (drawn === rows.length + scan.failed.length) return;
    drawn = rows.length + scan.failed.length;
    scan.sortRows();
    results.hidden = !rows.length;
    intro.hidden = !results.hidden;
    fill(summary, verdict(scan));
    chart.refresh();
    table.refresh();
    if (findings.length === foreseen.length + scan.failed.length) return;
    findings = [...findingsOf({ skipped: scan.failed }), ...foreseen];
    fill(findingsHolder, findingsView(findings, !plan.tensorCount || scan.failed.length > 0));
  }

  const controls = scanControls(scan, signal, refresh);
  return el('div', 'stack', intro, controls, results, findingsHolder);
}

export function overview(opened: Opened, comparison: Comparison, showValues: ShowValues): HTMLElement {
  const { signal } = opened;
  const holder = el('div', 'stack');
  const nextSignal = latest(signal);
  /** Its rows are kept for when a second model is removed again. */
  let alone: Scan | undefined;
  comparison.watch(signal, (other) => {
    if (!other) alone ??= new Scan(opened);
    fill(holder, scanView(other ? new Scan(opened, other) : (alone as Scan), nextSignal(), showValues));
  });
  const second = el('div', 'second', el('h3', {}, 'Second model'), comparison.picker(signal));
  return el('div', 'stack overview', second, holder);
}
