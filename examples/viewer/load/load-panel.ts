// The plan in brief, the load button, and the progress and result of a load.
import type { LoadPlan } from 'tensorferry';
import type { Opened } from '../open/opened.js';
import { button, el, fill, note } from '../ui/dom.js';
import { failure } from '../ui/failure.js';
import { latest } from '../ui/job.js';
import { counted, formatBytes, formatValue } from '../ui/numbers.js';
import { progressMeter, throughput } from '../ui/progress.js';
import { select } from '../ui/select.js';
import { type Form, findAdapter, loadToCPU, loadToGPU } from './loaders.js';
import { planView } from './plan-view.js';

const FORMS: Record<Form, string> = { raw: 'as stored', f32: 'decoded to f32', f16: 'decoded to f16' };

function describeAdapter(adapter: GPUAdapter | undefined): string {
  if (!isSecureContext) return 'WebGPU needs HTTPS or localhost, so the tensors load into CPU arrays.';
  if (!adapter) return 'WebGPU is not available in this browser, so the tensors load into CPU arrays.';
  const { vendor, architecture, description, isFallbackAdapter } = adapter.info;
  const name = description || `${vendor} ${architecture}`.trim() || 'unnamed';
  return isFallbackAdapter
    ? `Software adapter (${name}): speeds here are not those of a GPU.`
    : `Adapter: ${name}.`;
}

export function loadPanel({ model, signal: closed }: Opened, showPlan: () => void) {
  const element = el('section', { class: 'load', 'aria-label': 'Load' });
  const brief = el('p');
  const status = el('div', { role: 'status' });
  const planHolder = el('div', 'stack');
  const form = select('form', 'Form to load in', FORMS, replan);
  const action = button('', () => onAction(), { class: 'primary' });
  /** Taking a signal cancels a load in progress and frees a finished one. */
  const nextSignal = latest(closed);
  let onAction = load;
  let onGPU = false;
  let plan: LoadPlan | undefined;

  function setAction(label: string, next: () => Promise<void> | void) {
    fill(action, label);
    onAction = async () => next();
    form.disabled = next !== load;
  }

  function reset(outcome?: Node) {
    nextSignal();
    setAction(onGPU ? 'Load to GPU' : 'Load to CPU', load);
    fill(status, outcome);
  }

  function replan() {
    reset();
    plan = model.plan({ output: form.value as Form });
    const { fetchBytes, gpuBytes, unloadable } = plan;
    fill(
      brief,
      button('Plan', showPlan, { class: 'link' }),
      `: read ${formatBytes(fetchBytes)}, use ${formatBytes(gpuBytes)} ${onGPU ? 'on the GPU' : 'of memory'}`,
      unloadable.length > 0 && `, skip ${counted(unloadable.length, 'tensor')}`,
    );
    if (planHolder.isConnected) fill(planHolder, planView(plan));
  }

  async function load() {
    if (!plan) return;
    const signal = nextSignal();
    const { element: meter, onProgress } = progressMeter('Load progress');
    setAction('Cancel', () => reset(note('Cancelled. Nothing is left allocated.')));
    fill(status, meter);
    try {
      const loaded = await (onGPU ? loadToGPU : loadToCPU)(model, form.value as Form, plan, {
        signal,
        onProgress,
      });
      if (signal.aborted) return loaded.free();
      signal.addEventListener('abort', loaded.free);
      const { tensorCount, seconds, whereabouts } = loaded;
      const speed = el('strong', {}, throughput(plan.fetchBytes, seconds));
      fill(
        status,
        el(
          'p',
          {},
          `Loaded ${counted(tensorCount, 'tensor')} in ${formatValue(seconds, 2)} s, at `,
          speed,
          `. ${whereabouts}`,
        ),
      );
      setAction('Free memory', () => reset(note('Freed.')));
    } catch (error) {
      if (!signal.aborted) reset(failure(error, load));
    }
  }

  async function start() {
    const adapter = await findAdapter();
    // Planning for very many tensors takes a moment, so the rest of the page is drawn first.
    await new Promise((resolve) => setTimeout(resolve));
    if (closed.aborted) return;
    onGPU = !!adapter;
    replan();
    fill(element, brief, status, el('div', 'row', form, action), note(describeAdapter(adapter)));
  }

  start().catch((error) => fill(element, failure(error)));
  return {
    element,
    planView() {
      fill(planHolder, plan && planView(plan));
      return planHolder;
    },
  };
}
