// Lets the declarations compile where a project's libraries lack a platform type that they mention: WebGPU
// before TypeScript 6, and the DOM under Node. Each interface merges with the full one where that exists.
/// <reference lib="esnext.disposable" preserve="true" />

declare global {
  interface GPUDevice {
    destroy(): void;
  }
  interface GPUBuffer {
    readonly size: number;
    destroy(): void;
  }
  interface FileList {
    readonly length: number;
    item(index: number): File | null;
  }
  interface FileSystemFileHandle {
    readonly kind: 'file';
  }
  interface FileSystemDirectoryHandle {
    readonly kind: 'directory';
  }
  namespace WebAssembly {
    interface Module {}
  }
}

export {};
