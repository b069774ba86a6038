import { el, fill, onSubmit, setAttributes } from './dom.js';

/** What is wrong with something that the visitor typed, in words for them. */
export class Mistake extends Error {}

/** Passes the text of `input` to `action` when its form is sent, and shows any `Mistake` under it. */
export function onText(form: HTMLFormElement, input: HTMLInputElement, action: (text: string) => void) {
  const complaint = el('p', { class: 'complaint', role: 'alert' });
  function withdraw() {
    complaint.remove();
    setAttributes(input, { 'aria-invalid': undefined });
  }
  input.addEventListener('input', withdraw);
  input.addEventListener('blur', withdraw);
  form.classList.add('text-form');
  return onSubmit(form, () => {
    try {
      action(input.value.trim());
    } catch (error) {
      if (!(error instanceof Mistake)) throw error;
      fill(complaint, error.message);
      form.append(complaint);
      setAttributes(input, { 'aria-invalid': 'true' });
      input.focus();
    }
  });
}

export function textBox(label: string, placeholder: string): HTMLInputElement {
  return el('input', { 'aria-label': label, placeholder, spellcheck: 'false', autocapitalize: 'off' });
}
