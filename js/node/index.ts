// The entry point under Node: the same API, which can also read paths.
import { readFile } from 'node:fs/promises';
import { setEnvironment } from '../hub/index.js';
import { setPathOpener } from '../source/origin.js';
import { setWasmReader } from '../wasm.js';
import { openPath } from './files.js';

setPathOpener(openPath);
setEnvironment(process.env);
setWasmReader({ readFile, scriptUrl: import.meta.url });

export * from '../index.js';
