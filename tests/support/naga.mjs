// What it takes to run shaders through naga, the compiler of Firefox and Deno, on a machine without a GPU.
import { existsSync, realpathSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { dtypes, init } from 'tensorferry';
import { modelNames } from './fixtures.mjs';

await init();
/** The types whose fixtures hold weights. */
export const floatTypes = dtypes()
  .filter(
    ({ decodable, needsCompanions, array }) => decodable && !needsCompanions && array === 'Float32Array',
  )
  .map(({ name }) => name);

/** The checks of shader-values.mjs that show each type and scheme to compile and to give the right bits. */
export const NAGA_CHECKS = [
  ['narrow'],
  ...floatTypes.flatMap((dtype) => [
    ['decodeType', dtype],
    ['typeValues', dtype],
  ]),
  ...modelNames
    .filter((name) => !/^(gguf-(?!nvfp4)|safetensors-)/.test(name))
    .flatMap((name) => [
      ['decodeModel', name],
      ['modelValues', name],
    ]),
  // Dot products are slow to compile. These reach every line of shaders/weight/dot.wgsl.
  ...['Q4_0', 'Q4_K', 'F16', 'MXFP4'].map((dtype) => ['typeDot', dtype]),
  ...['awq', 'gptq'].map((name) => ['modelDot', name]),
];

/** On Linux, the environment that offers Chromium's SwiftShader as the Vulkan driver. Elsewhere the system's GPU serves. */
export function softwareVulkan() {
  if (process.platform !== 'linux') return {};
  const command = process.env.CHROMIUM || 'chromium';
  const executables = [command, ...process.env.PATH.split(delimiter).map((folder) => join(folder, command))];
  const folders = [
    ...executables.filter(existsSync).map((path) => dirname(realpathSync(path))),
    '/usr/lib/chromium',
    '/usr/lib/chromium-browser',
    '/usr/lib64/chromium-browser',
  ];
  const folder = folders.find((folder) => existsSync(join(folder, 'vk_swiftshader_icd.json')));
  if (!folder) throw new Error('Set CHROMIUM to an executable that has vk_swiftshader_icd.json beside it.');
  // The Vulkan loader is in the same folder.
  return { VK_ICD_FILENAMES: join(folder, 'vk_swiftshader_icd.json'), LD_LIBRARY_PATH: folder };
}
