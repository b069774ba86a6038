// Local files: dropped on the page or picked in a dialog.

/** A dropped file, or the files directly inside a dropped folder. */
async function filesOf(entry: FileSystemEntry): Promise<File[]> {
  if (entry.isFile)
    return [
      await new Promise<File>((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject)),
    ];
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const files: File[] = [];
  for (;;) {
    const batch = await new Promise<FileSystemEntry[]>((resolve, reject) =>
      reader.readEntries(resolve, reject),
    );
    if (!batch.length) return files;
    for (const child of batch) if (child.isFile) files.push(...(await filesOf(child)));
  }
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
    const reads = [...event.dataTransfer.items].map((item) => {
      const entry = item.webkitGetAsEntry();
      return entry?.isDirectory ? filesOf(entry) : (item.getAsFile() ?? []);
    });
    Promise.all(reads).then((files) => onFiles(files.flat()), onError);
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
