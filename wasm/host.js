// The JavaScript that C++ calls, linked into the module's glue. Offsets are doubles, so they pass 2^32.
addToLibrary({
  tf_copy_in: (slot, offset, to, count) => {
    HEAPU8.set(Module.slots[slot].subarray(offset, offset + count), to);
  },
  tf_copy_out: (slot, offset, from, count) => {
    Module.slots[slot].set(HEAPU8.subarray(from, from + count), offset);
  },
});
