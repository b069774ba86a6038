export * from './errors.js';
export { init } from './wasm.js';
