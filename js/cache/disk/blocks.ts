// The bytes of one copy in format 1: a file for each block, which docs/caching.md describes.
import { children, type Folder, folderAt, ifGone, type Path, remove, removeRecordAt } from '../folders.js';
import { CHECKSUM_BYTES, checksum } from './checksum.js';

const BLOCK_BYTES = 4 << 20;
/** `N.part` holds only the start of block `N`. */
const BLOCK_NAME = /^(\d+)(\.part)?$/;

export interface Block {
  start: number;
  end: number;
  folder: Folder;
  file: FileSystemFileHandle;
}

/** The blocks in these folders that have a length which fits a file of that size. */
export async function listBlocks(paths: readonly Path[], size: number | undefined): Promise<Block[]> {
  const blocks: Block[] = [];
  for (const path of paths) {
    const folder = await folderAt(path).catch(ifGone);
    if (!folder) continue;
    const add = async (file: FileSystemFileHandle) => {
      const [, index, part] = BLOCK_NAME.exec(file.name) ?? [];
      if (!index) return;
      const start = Number(index) * BLOCK_BYTES;
      const whole = Math.min(BLOCK_BYTES, (size ?? Infinity) - start);
      const length = ((await file.getFile().catch(ifGone))?.size ?? 0) - CHECKSUM_BYTES;
      const fits = part || size === undefined ? length <= whole : length === whole;
      if (length > 0 && fits) blocks.push({ start, end: start + length, folder, file });
    };
    await Promise.all(((await children(folder)) as FileSystemFileHandle[]).map(add));
  }
  // Where several hold one byte, the longest is found first.
  return blocks.sort((a, b) => a.start - b.start || b.end - a.end);
}

/** Undefined if the block is damaged, or if another tab has moved it. */
export async function readBlock({ start, end, file }: Block): Promise<Uint8Array | undefined> {
  const content = await (await file.getFile().catch(ifGone))?.arrayBuffer();
  if (content?.byteLength !== end - start + CHECKSUM_BYTES) return undefined;
  const bytes = new Uint8Array(content, 0, end - start);
  return checksum(1, bytes, file.name) === new DataView(content).getBigUint64(bytes.length)
    ? bytes
    : undefined;
}

export async function removeBlocks(blocks: readonly Block[]): Promise<void> {
  await Promise.all(blocks.map(({ folder, file }) => remove(folder, file.name)));
}

export async function removeBlockFolders(paths: readonly Path[]): Promise<void> {
  for (const path of paths) await removeRecordAt(path);
}
