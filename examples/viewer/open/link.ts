// Turns what a visitor types or pastes into a source that the library opens.
import { Mistake } from '../ui/text-form.js';

export const MODEL_FILE = /\.(gguf|safetensors)$|(\.index|manifest)\.json$/i;

const EXAMPLES =
  'the link to a GGUF or safetensors file, or a Hugging Face name such as openai-community/gpt2';
const OWN_DISK = /^(file:|[a-z]:[\\/]|~|\\\\|\/(home|Users|mnt|Volumes)\/)/i;
const OPENABLE = /^(https?:\/\/|hf:\/\/|blob:|data:)/i;
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])(:\d+)?\//i;
/** A domain with a dot, or any host with a port, and then a path. */
const HOST = /^([\w-]+(\.[\w-]+)+(:\d+)?|[\w-]+:\d+)\//;
const REPOSITORY = /^\w[\w.-]*(\/[\w.-]+)?(@[\w.-]+)?\/?$/;

export const isRepository = (link: string) =>
  /^(hf:|https?:\/\/(www\.)?(huggingface|hf)\.co\/)/i.test(link) &&
  !MODEL_FILE.test(link.replace(/\?.*/, ''));

function withScheme(text: string): string | undefined {
  if (OPENABLE.test(text)) return text;
  if (LOOPBACK.test(text)) return `http://${text}`;
  if (HOST.test(text)) return `https://${text}`;
  if (/^[\w+.-]+:/.test(text)) return undefined;
  // These are files of the site that serves the viewer.
  if (MODEL_FILE.test(text) || /^\.{0,2}\//.test(text)) return text;
  return REPOSITORY.test(text) ? `hf://${text}` : undefined;
}

export function readLink(typed: string): string {
  const text = typed.trim().replace(/^["'<](.*)["'>]$/, '$1');
  if (!text) throw new Mistake(`Enter ${EXAMPLES}.`);
  if (OWN_DISK.test(text))
    throw new Mistake('A page cannot open a path on your computer. Choose the file, or drop it here.');
  const link = withScheme(text);
  if (!link || !URL.canParse(link, location.href))
    throw new Mistake(`The viewer cannot follow that. Enter ${EXAMPLES}.`);
  return link;
}
