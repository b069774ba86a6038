"""Prints, as JSON, how many million values a second native ggml decodes on one thread, by type.

With the argument `quantize`, it times the reference quantizers instead.
"""

import json
import sys
import timeit
from pathlib import Path

import numpy as np
from gguf import GGMLQuantizationType

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "fixtures/generate"))

import ggml
from common import DATA, weights

VALUE_COUNT = 16 * 2**20
REPEATS = 5


def speed(convert, source, destination):
    seconds = timeit.repeat(
        lambda: convert(source.ctypes.data, destination.ctypes.data, VALUE_COUNT), number=1, repeat=REPEATS
    )
    return round(VALUE_COUNT / min(seconds) / 1e6, 1)


def realistic_blocks(dtype):
    layout = ggml.traits(dtype)
    realistic, _ = np.split(np.fromfile(DATA / "types" / f"{dtype}.bin", np.uint8), 2)
    return np.resize(realistic, VALUE_COUNT // layout.block_values * layout.block_bytes)


def decoding():
    touched = np.ones(VALUE_COUNT, np.float32)
    dtypes = [dtype.name for dtype in GGMLQuantizationType if ggml.decoder(dtype.name)]
    return {dtype: speed(ggml.decoder(dtype), realistic_blocks(dtype), touched) for dtype in dtypes}


def quantizing():
    values = np.resize(weights("speed", 2**20), VALUE_COUNT)
    return {
        dtype: speed(ggml.RowFunction(ggml.traits(dtype).from_float), values, realistic_blocks(dtype))
        for dtype in ("Q8_0", "Q4_0")
    }


if __name__ == "__main__":
    print(json.dumps(quantizing() if sys.argv[1:] == ["quantize"] else decoding(), indent=2))
