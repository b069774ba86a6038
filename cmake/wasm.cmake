# The WebAssembly module.
file(GLOB module_sources CONFIGURE_DEPENDS src/gpu/*.cpp wasm/*.cpp wasm/shim/*.cpp)
add_executable(tensorferry_module ${module_sources})
target_link_libraries(tensorferry_module PRIVATE tensorferry_loader embind)
set_target_properties(tensorferry_module PROPERTIES OUTPUT_NAME tensorferry LINK_DEPENDS ${PROJECT_SOURCE_DIR}/wasm/shim/host.js)

# Code that runs for each value or each header byte is built for speed, and the rest for size.
set(cold_sources ${loader_sources} ${module_sources})
list(FILTER cold_sources EXCLUDE REGEX "(_kernels|json_parser|safetensors|role_finder|gguf)\\.cpp$")
set_source_files_properties(${cold_sources} PROPERTIES COMPILE_OPTIONS -Oz)

# RapidJSON then scans strings 16 bytes at a time, with SSE2 that Emscripten turns into WebAssembly SIMD.
set_source_files_properties(src/core/json_parser.cpp PROPERTIES COMPILE_OPTIONS "-msse2;-DRAPIDJSON_SSE2")

target_link_options(tensorferry_module PRIVATE
  $<IF:$<BOOL:${TENSORFERRY_QUICK_LINK}>,-O1,-Oz>
  --no-entry
  $<$<NOT:$<BOOL:${TENSORFERRY_QUICK_LINK}>>:-flto>
  # Selects the Embind library that was built, as we are, without type names.
  -fno-rtti
  # Lets wasm/shim/runtime.cpp replace a function of the Embind library.
  -Wl,--allow-multiple-definition
  --js-library=${PROJECT_SOURCE_DIR}/wasm/shim/host.js
  -sUSE_WEBGPU
  -sMODULARIZE
  -sEXPORT_ES6
  -sALLOW_MEMORY_GROWTH
  -sINITIAL_HEAP=1048576
  -sSTACK_SIZE=262144
  -sMALLOC=emmalloc
  -sFILESYSTEM=0
  -sASSERTIONS=0
  -sTEXTDECODER=2
  # Keeps Node's imports away from bundlers. The module still runs in Node, which hands it the compiled code.
  -sENVIRONMENT=web,worker
  -sINCOMING_MODULE_JS_API=instantiateWasm
  # Embind would otherwise build its functions from strings, which a content security policy forbids.
  -sDYNAMIC_EXECUTION=0
  -sEMBIND_AOT
  # The TypeScript is checked against these declarations of the bindings, so the two cannot drift apart.
  --emit-tsd=tensorferry.d.ts
)
