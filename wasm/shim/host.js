// The JavaScript that C++ calls, linked into the module's glue. Offsets are doubles, so they pass 2^32.
// Emscripten's own import of a device registers no queue, so this uses its object tables directly.
addToLibrary({
  tf_copy_in: (slot, offset, to, count) => {
    HEAPU8.set(Module.slots[slot].subarray(offset, offset + count), to);
  },
  tf_copy_out: (slot, offset, from, count) => {
    Module.slots[slot].set(HEAPU8.subarray(from, from + count), offset);
  },
  tf_write_array: (array, offset, from, count) => {
    Module.buffers[array].set(HEAPU8.subarray(from, from + count), offset);
  },
  tf_copy_to_array: (slot, offset, count, array, arrayOffset) => {
    Module.buffers[array].set(Module.slots[slot].subarray(offset, offset + count), arrayOffset);
  },

  tf_new_doubles__deps: ['$Emval'],
  tf_new_doubles: (from, count) => Emval.toHandle(HEAPF64.slice(from / 8, from / 8 + count)),
  tf_count_doubles__deps: ['$Emval'],
  tf_count_doubles: (value) => Emval.toValue(value).length,
  tf_read_doubles__deps: ['$Emval'],
  tf_read_doubles: (value, to) => HEAPF64.set(Emval.toValue(value), to / 8),

  tf_parse_number__deps: ['$UTF8ToString'],
  tf_parse_number: (text, length) => Number(UTF8ToString(text, length)),
  tf_format_number__deps: ['$stringToUTF8'],
  tf_format_number: (value, out) => stringToUTF8(`${value}`, out, 32),

  // A queue writes whole words, so zeros fill the last.
  $uploadBytes: (queue, buffer, bufferOffset, bytes, offset, count) => {
    const whole = count - (count % 4);
    if (whole) queue.writeBuffer(buffer, bufferOffset, bytes, offset, whole);
    if (whole === count) return;
    const lastWord = new Uint8Array(4);
    lastWord.set(bytes.subarray(offset + whole, offset + count));
    queue.writeBuffer(buffer, bufferOffset + whole, lastWord);
  },
  tf_upload__deps: ['$WebGPU', '$uploadBytes'],
  tf_upload: (slot, offset, count, queue, buffer, at) =>
    uploadBytes(
      WebGPU.mgrQueue.get(queue),
      WebGPU.mgrBuffer.get(buffer),
      at,
      Module.slots[slot],
      offset,
      count,
    ),
  tf_upload_to_lent__deps: ['$WebGPU', '$uploadBytes'],
  tf_upload_to_lent: (slot, offset, count, queue, buffer, at) =>
    uploadBytes(WebGPU.mgrQueue.get(queue), Module.buffers[buffer], at, Module.slots[slot], offset, count),

  tf_import_device__deps: ['$WebGPU', '$Emval'],
  tf_import_device: (value) => {
    const device = Emval.toValue(value);
    return WebGPU.mgrDevice.create(device, { queueId: WebGPU.mgrQueue.create(device.queue) });
  },
  tf_import_buffer__deps: ['$WebGPU'],
  tf_import_buffer: (buffer) => WebGPU.mgrBuffer.create(Module.buffers[buffer]),
  tf_export_buffer__deps: ['$WebGPU', '$Emval'],
  tf_export_buffer: (buffer) => Emval.toHandle(WebGPU.mgrBuffer.get(buffer)),

  $pipelinesByDevice: '=new WeakMap()',
  tf_find_pipeline__deps: ['$WebGPU', '$pipelinesByDevice'],
  tf_find_pipeline: (device, key) => {
    const pipeline = pipelinesByDevice.get(WebGPU.mgrDevice.get(device))?.[key];
    return pipeline ? WebGPU.mgrComputePipeline.create(pipeline) : 0;
  },
  $keepPipeline__deps: ['$pipelinesByDevice'],
  $keepPipeline: (device, key, pipeline) => {
    pipelinesByDevice.set(device, { ...pipelinesByDevice.get(device), [key]: pipeline });
  },
  tf_keep_pipeline__deps: ['$WebGPU', '$keepPipeline'],
  tf_keep_pipeline: (device, key, pipeline) =>
    keepPipeline(WebGPU.mgrDevice.get(device), key, WebGPU.mgrComputePipeline.get(pipeline)),
  tf_adopt_pipeline__deps: ['$Emval', '$keepPipeline'],
  tf_adopt_pipeline: (device, key, pipeline) =>
    keepPipeline(Emval.toValue(device), key, Emval.toValue(pipeline)),
});

// Runs when linking. Emscripten keeps these whether or not they are used: the names of texture formats and
// other enumerations that compute work never converts, and Embind's support for wide strings.
for (const [name, member] of Object.entries(LibraryManager.library.$WebGPU)) {
  if (/^[A-Z]/.test(name) && typeof member === 'object') delete LibraryManager.library.$WebGPU[name];
}
addToLibrary({ _embind_register_std_wstring__deps: [], _embind_register_std_wstring: () => {} });
