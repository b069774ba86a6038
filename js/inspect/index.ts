export { compareTensors } from './compare.js';
export { sliceHistogram } from './histogram.js';
export { tensorLayout } from './layout.js';
export { sliceStats } from './stats.js';
export { elementAt, readTile } from './tile.js';
export type * from './types.js';
