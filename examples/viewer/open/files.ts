// Local files: dropped on the page or picked in a dialog.
import { sum } from '../ui/numbers.js';
import { MODEL_FILE } from './link.js';
import { type Choice, ChoiceNeeded } from './source.js';

/** How many levels down a dropped folder is searched for models. A Hugging Face cache has them three down. */
const DEEPEST = 3;

async function contentsOf(folder: FileSystemDirectoryEntry): Promise<FileSystemEntry[]> {
  const reader = folder.createReader();
  const entries: FileSystemEntry[] = [];
  for (;;) {
    const batch = await new Promise<FileSystemEntry[]>((resolve, reject) =>
      reader.readEntries(resolve, reject),
    );
    if (!batch.length) return entries.sort((a, b) => a.name.localeCompare(b.name));
    entries.push(...batch);
  }
}

const isFile = (entry: FileSystemEntry): entry is FileSystemFileEntry => entry.isFile;
const isFolder = (entry: FileSystemEntry): entry is FileSystemDirectoryEntry => entry.isDirectory;
const holdsModel = (entries: FileSystemEntry[]) =>
  entries.some((entry) => entry.isFile && MODEL_FILE.test(entry.name));

function filesAmong(entries: FileSystemEntry[]): Promise<File[]> {
  return Promise.all(
    entries
      .filter(isFile)
      .map((entry) => new Promise<File>((resolve, reject) => entry.file(resolve, reject))),
  );
}

/** The folders among `entries`, and below them, that hold a model. */
async function modelFolders(entries: FileSystemEntry[], levels = DEEPEST): Promise<Choice[]> {
  const choices: Choice[] = [];
  for (const folder of levels ? entries.filter(isFolder) : []) {
    const contents = await contentsOf(folder);
    if (holdsModel(contents)) {
      const from = await filesAmong(contents);
      const bytes = sum(from.map(({ size }) => size));
      choices.push({ label: folder.fullPath.slice(1), bytes, source: { from } });
    } else choices.push(...(await modelFolders(contents, levels - 1)));
  }
  return choices;
}

/** The files at the top of a dropped folder, if a model is among them. */
async function filesOfFolder(folder: FileSystemDirectoryEntry): Promise<File[]> {
  const contents = await contentsOf(folder);
  if (holdsModel(contents)) return filesAmong(contents);
  const choices = await modelFolders(contents);
  if (choices.length)
    throw new ChoiceNeeded(`“${folder.name}” has no model at its top, but these folders in it do.`, choices);
  throw new Error(`The folder “${folder.name}” holds no GGUF file, safetensors file or shard manifest.`);
}

/** The browser empties `items` when the drop's event ends, so they are all looked at before the first wait. */
async function filesOfDrop(items: DataTransferItem[]): Promise<File[]> {
  const entries = items.map((item) => item.webkitGetAsEntry());
  const folders = entries.filter((entry) => entry !== null).filter(isFolder);
  const loose = items.flatMap((item, at) => (entries[at]?.isDirectory ? [] : (item.getAsFile() ?? [])));
  const [folder] = folders;
  // A model's own files are often dropped with whatever folders lie beside them.
  if (!folder || loose.some(({ name }) => MODEL_FILE.test(name))) return loose;
  const choices = folders.length > 1 ? await modelFolders(folders) : [];
  if (choices.length) throw new ChoiceNeeded('These of the dropped folders hold a model.', choices);
  return [...loose, ...(await filesOfFolder(folder))];
}

export function acceptDrops(onFiles: (files: File[]) => void, onError: (error: unknown) => void): void {
  const { classList } = document.body;
  document.addEventListener('dragover', (event) => {
    if (!event.dataTransfer?.types.includes('Files')) return;
    event.preventDefault();
    classList.add('dropping');
  });
  document.addEventListener('dragleave', (event) => event.relatedTarget || classList.remove('dropping'));
  document.addEventListener('drop', (event) => {
    classList.remove('dropping');
    if (!event.dataTransfer?.files.length) return;
    event.preventDefault();
    filesOfDrop([...event.dataTransfer.items]).then(onFiles, onError);
  });
}

export function acceptPicks(input: HTMLInputElement, onFiles: (files: File[]) => void): void {
  input.addEventListener('change', () => {
    const files = [...(input.files ?? [])];
    // Otherwise picking the same files again would not count as a change.
    input.value = '';
    if (files.length) onFiles(files);
  });
}
