// The JavaScript that C++ calls, linked into the module's glue. Offsets are doubles, so they pass 2^32.
// Emscripten's own import of a device registers no queue, so this uses its object tables directly.
addToLibrary({
  tf_copy_in: (slot, offset, to, count) => {
    HEAPU8.set(Module.slots[slot].subarray(offset, offset + count), to);
  },
  tf_copy_out: (slot, offset, from, count) => {
    Module.slots[slot].set(HEAPU8.subarray(from, from + count), offset);
  },
  tf_copy_across: (fromSlot, fromOffset, toSlot, toOffset, count) => {
    Module.slots[toSlot].set(Module.slots[fromSlot].subarray(fromOffset, fromOffset + count), toOffset);
  },

  tf_parse_number__deps: ['$UTF8ToString'],
  tf_parse_number: (text, length) => Number(UTF8ToString(text, length)),
  tf_format_number__deps: ['$stringToUTF8'],
  tf_format_number: (value, out) => stringToUTF8(`${value}`, out, 32),

  tf_upload__deps: ['$WebGPU'],
  tf_upload: (slot, offset, count, queue, buffer, bufferOffset) => {
    const bytes = Module.slots[slot].subarray(offset, offset + count);
    WebGPU.mgrQueue.get(queue).writeBuffer(WebGPU.mgrBuffer.get(buffer), bufferOffset, bytes);
  },

  tf_import_device__deps: ['$WebGPU', '$Emval'],
  tf_import_device: (value) => {
    const device = Emval.toValue(value);
    return WebGPU.mgrDevice.create(device, { queueId: WebGPU.mgrQueue.create(device.queue) });
  },
  tf_import_buffer__deps: ['$WebGPU', '$Emval'],
  tf_import_buffer: (value) => {
    const buffer = Emval.toValue(value);
    return buffer ? WebGPU.mgrBuffer.create(buffer) : 0;
  },
  tf_export_buffer__deps: ['$WebGPU', '$Emval'],
  tf_export_buffer: (buffer) => Emval.toHandle(WebGPU.mgrBuffer.get(buffer)),

  $pipelinesByDevice: '=new WeakMap()',
  tf_find_pipeline__deps: ['$WebGPU', '$pipelinesByDevice'],
  tf_find_pipeline: (device, key) => {
    const pipeline = pipelinesByDevice.get(WebGPU.mgrDevice.get(device))?.[key];
    return pipeline ? WebGPU.mgrComputePipeline.create(pipeline) : 0;
  },
  tf_keep_pipeline__deps: ['$WebGPU', '$pipelinesByDevice'],
  tf_keep_pipeline: (handle, key, pipeline) => {
    const device = WebGPU.mgrDevice.get(handle);
    pipelinesByDevice.set(device, {
      ...pipelinesByDevice.get(device),
      [key]: WebGPU.mgrComputePipeline.get(pipeline),
    });
  },
});

// Runs when linking. Emscripten keeps these whether or not they are used: the names of texture formats and
// other enumerations that compute work never converts, and Embind's support for wide strings.
for (const [name, member] of Object.entries(LibraryManager.library.$WebGPU)) {
  if (/^[A-Z]/.test(name) && typeof member === 'object') delete LibraryManager.library.$WebGPU[name];
}
addToLibrary({ _embind_register_std_wstring__deps: [], _embind_register_std_wstring: () => {} });
