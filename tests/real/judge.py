"""Adds GPT-2 as F32 to the folder of real models, with NumPy's figures for it and for its Q4_K_M."""

import argparse
import json
from pathlib import Path

import numpy as np
from prepare import GGUF_FILE, create_once, gguf_tensors, safetensors_tensors, write_f32_gguf

F32_FILE = "gpt2-F32.gguf"
BF16_FILE = "SmolLM2-135M-Instruct.safetensors"
BF16_TENSORS = ["model.embed_tokens.weight", "model.layers.7.mlp.down_proj.weight"]


def statistics(values):
    low, high = np.percentile(values, [1, 99])
    return {
        "min": values.min(),
        "max": values.max(),
        "mean": values.mean(),
        "std": values.std(),
        "zeroCount": int((values == 0).sum()),
        "pLower": low,
        "pUpper": high,
    }


def distance(a, b):
    error = a - b
    return {
        "rmse": np.sqrt(np.mean(error**2)),
        "maxError": np.abs(error).max(),
        "relativeError": np.linalg.norm(error) / np.linalg.norm(a),
        "cosine": np.vdot(a, b) / (np.linalg.norm(a) * np.linalg.norm(b)),
    }


def with_histogram(values):
    figures = statistics(values)
    return figures | {"bins": np.histogram(values, 64, (figures["pLower"], figures["pUpper"]))[0].tolist()}


def figures(folder):
    originals = {name: stored for name, _, stored, _ in gguf_tensors(folder / F32_FILE)}
    gpt2 = {}
    for name, *_, values in gguf_tensors(folder / GGUF_FILE):
        a, b = np.asarray(originals[name], np.float64), values.astype(np.float64)
        gpt2[name] = {"original": statistics(a), "quantized": statistics(b), "distance": distance(a, b)}
    bf16 = {
        name: with_histogram(values.astype(np.float64))
        for name, *_, values in safetensors_tensors(folder / BF16_FILE)
        if name in BF16_TENSORS
    }
    return {"gpt2": gpt2, "bf16": bf16}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="as prepare.py has filled it")
    folder = parser.parse_args().folder
    create_once(folder / F32_FILE, write_f32_gguf)
    create_once(folder / "judged.json", lambda path: path.write_text(json.dumps(figures(folder))))
