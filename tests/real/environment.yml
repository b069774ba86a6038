# What prepare.py, prepare_llama.py and native_speed.py need.
name: tensorferry-real
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - llama.cpp=9222=cpu*
  - huggingface_hub=1.32.0
  - ml_dtypes=0.5.4
  - mlx=0.31.1
  - numpy=2.4.6
  - safetensors=0.8.0
  - pip
  - pip:
      # conda-forge's gguf predates MXFP4 and NVFP4.
      - gguf==0.19.0
