import { requestDevice } from '../matvec/gpu.js';
import { loadLlama } from './llama.js';

const form = document.querySelector('form');
const [button, progress, output, status] = ['button', 'progress', 'output', '[role=status]'].map((selector) =>
  document.querySelector(selector),
);
let loaded;

/** Keeps the last model. Each has a device of its own, so destroying that frees all of it. */
async function modelAt(source) {
  if (loaded?.source === source) return loaded.llama;
  loaded?.device.destroy();
  loaded = { device: await requestDevice() };
  const llama = await loadLlama(loaded.device, source, ({ loadedBytes, totalBytes }) => {
    progress.value = loadedBytes / totalBytes;
  });
  Object.assign(loaded, { source, llama });
  return llama;
}

form.onsubmit = async (event) => {
  event.preventDefault();
  const { model, prompt, count } = Object.fromEntries(new FormData(form));
  button.disabled = true;
  output.textContent = status.textContent = '';
  try {
    const { tokenizer, generate } = await modelAt(model);
    const start = performance.now();
    const tokens = [];
    for await (const { token } of generate(tokenizer.encode(prompt).ids)) {
      tokens.push(token);
      output.textContent =
        prompt + tokenizer.decode(tokens, { skip_special_tokens: true, clean_up_tokenization_spaces: false });
      if (tokens.length >= Number(count)) break;
    }
    status.textContent = `${tokens.length} tokens in ${((performance.now() - start) / 1000).toFixed(1)} s.`;
  } catch (error) {
    status.textContent = error.message;
  } finally {
    button.disabled = false;
  }
};
