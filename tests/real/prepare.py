"""Downloads real models into a folder, with the values that ggml and NumPy give for them."""

import argparse
import hashlib
import json
import shutil
import sys
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401 (teaches NumPy bfloat16)
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from safetensors.numpy import load_file

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "fixtures/generate"))

import ggml
from gguf_file import gguf_writer

# GPT-2's rows are multiples of 256, so every matrix gets a K type.
GGUF_SOURCE = "openai-community/gpt2"
GGUF_FILE = "gpt2-Q4_K_M.gguf"
SAFETENSORS_SOURCES = {
    "all-MiniLM-L6-v2.safetensors": "sentence-transformers/all-MiniLM-L6-v2",
    "SmolLM2-135M-Instruct.safetensors": "HuggingFaceTB/SmolLM2-135M-Instruct",
}


def download(name):
    return Path(hf_hub_download(GGUF_SOURCE, name))


def write_f32_gguf(path):
    config = json.loads(download("config.json").read_bytes())
    vocabulary = json.loads(download("vocab.json").read_bytes())
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.GPT2, config["n_layer"])
    tensors = load_file(download("model.safetensors"))
    with gguf_writer(path, "gpt2") as writer:
        writer.add_name("GPT-2")
        writer.add_block_count(config["n_layer"])
        writer.add_context_length(config["n_ctx"])
        writer.add_embedding_length(config["n_embd"])
        writer.add_feed_forward_length(4 * config["n_embd"])
        writer.add_head_count(config["n_head"])
        writer.add_layer_norm_eps(config["layer_norm_epsilon"])
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre("gpt-2")
        writer.add_token_list(sorted(vocabulary, key=vocabulary.get))
        writer.add_token_merges(download("merges.txt").read_text(encoding="utf-8").splitlines()[1:])
        for name, values in sorted(tensors.items()):
            if name.endswith(".attn.bias"):  # The causal mask, not a weight.
                continue
            # GPT-2 stores its linear layers as [in, out].
            transposed = name.startswith("h.") and values.ndim == 2
            gguf_name = names.get_name(f"transformer.{name}", try_suffixes=(".weight", ".bias"))
            writer.add_tensor(gguf_name, np.ascontiguousarray(values.T if transposed else values))
        writer.add_tensor("output.weight", tensors["wte.weight"])


def write_quantized_gguf(path):
    unquantized = path.with_suffix(".f32")
    try:
        write_f32_gguf(unquantized)
        ggml.run_tool("llama-quantize", unquantized, path, "Q4_K_M")
    finally:
        unquantized.unlink(missing_ok=True)


def gguf_tensors(path):
    for tensor in gguf.GGUFReader(path).tensors:
        dtype = tensor.tensor_type.name
        yield tensor.name, dtype, tensor.data, ggml.dequantize(dtype, tensor.data)


def safetensors_tensors(path):
    with safe_open(path, "numpy") as file:
        for name in file.offset_keys():
            stored = file.get_tensor(name)
            values = stored if np.issubdtype(stored.dtype, np.integer) else stored.astype("<f4")
            yield name, file.get_slice(name).get_dtype(), stored, values


def sha256(array):
    return hashlib.sha256(array.tobytes()).hexdigest()


def digests(tensors):
    return {
        name: {"shape": values.shape, "dtype": dtype, "sha256": sha256(values), "rawSha256": sha256(stored)}
        for name, dtype, stored, values in tensors
    }


def create_once(path, write):
    """Writes under a temporary name, so that an interrupted run leaves nothing that looks finished."""
    if not path.exists():
        partial = path.with_name(f"{path.name}.partial")
        write(partial)
        partial.replace(path)


def expected(folder):
    models = {GGUF_FILE: digests(gguf_tensors(folder / GGUF_FILE))}
    return models | {name: digests(safetensors_tensors(folder / name)) for name in SAFETENSORS_SOURCES}


def prepare(folder):
    folder.mkdir(parents=True, exist_ok=True)
    create_once(folder / GGUF_FILE, write_quantized_gguf)
    for name, source in SAFETENSORS_SOURCES.items():
        create_once(
            folder / name,
            lambda path, source=source: shutil.copyfile(hf_hub_download(source, "model.safetensors"), path),
        )
    create_once(folder / "expected.json", lambda path: path.write_text(json.dumps(expected(folder))))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="files already there are kept")
    prepare(parser.parse_args().folder)
