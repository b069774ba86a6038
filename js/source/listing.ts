// The paths of the files in a folder or a drop, from which a model is chosen.
import { invalidArgument } from '../errors.js';

/** Deep enough for the parts of a pipeline in a folder of pipelines, and few enough to be quick anywhere. */
const MOST_LEVELS = 2;
const MOST_SUBFOLDERS = 200;

/** A folder's entries. Only a subfolder has `read`. */
export type FolderEntries = { name: string; read?: (() => Promise<FolderEntries>) | undefined }[];

/** The sorted paths of a folder's files, and of those in its nearest subfolders that can be read. */
export async function listFolder(top: FolderEntries): Promise<string[]> {
  const paths: string[] = [];
  const folders = [{ prefix: '', level: 0, read: async () => top }];
  for (const { prefix, level, read } of folders) {
    for (const entry of await read().catch(() => [])) {
      const path = prefix + entry.name;
      const isClutter = entry.name.startsWith('.') || entry.name === 'node_modules';
      if (!entry.read) paths.push(path);
      else if (!isClutter && level < MOST_LEVELS && folders.length <= MOST_SUBFOLDERS)
        folders.push({ prefix: `${path}/`, level: level + 1, read: entry.read });
    }
  }
  return paths.sort();
}

/** Files by their path within the folder that was picked, or that holds those that were. Others have only a name. */
export function filesByPath(files: File[]): Map<string, File> {
  const paths = files.map((file) => file.webkitRelativePath || file.name || '');
  const root = /^[^/]*\//.exec(paths[0] as string)?.[0] ?? '';
  const start = paths.every((path) => path.startsWith(root)) ? root.length : 0;
  const byPath = new Map<string, File>();
  for (const [i, file] of files.entries()) {
    const path = (paths[i] as string).slice(start);
    if (path && (byPath.get(path) ?? file) !== file) {
      const message = `Two of the files are named ${JSON.stringify(path)}, as those of two models would be. Pass the files of one.`;
      throw invalidArgument(message, { file: file.name });
    }
    byPath.set(path, file);
  }
  return byPath;
}
