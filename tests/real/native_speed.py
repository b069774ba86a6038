"""Prints, as JSON, how many million values a second native ggml decodes on one thread, by type."""

import json
import sys
import timeit
from pathlib import Path

import numpy as np
from gguf import GGMLQuantizationType

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "fixtures/generate"))

import ggml
from common import DATA

VALUE_COUNT = 16 * 2**20
REPEATS = 5


def speed(dtype, output):
    layout, decode = ggml.traits(dtype), ggml.decoder(dtype)
    realistic, _ = np.split(np.fromfile(DATA / "types" / f"{dtype}.bin", np.uint8), 2)
    stored = np.resize(realistic, VALUE_COUNT // layout.block_values * layout.block_bytes)
    seconds = timeit.repeat(
        lambda: decode(stored.ctypes.data, output.ctypes.data, VALUE_COUNT), number=1, repeat=REPEATS
    )
    return round(VALUE_COUNT / min(seconds) / 1e6, 1)


if __name__ == "__main__":
    touched = np.ones(VALUE_COUNT, np.float32)
    dtypes = [dtype.name for dtype in GGMLQuantizationType if ggml.decoder(dtype.name)]
    print(json.dumps({dtype: speed(dtype, touched) for dtype in dtypes}, indent=2))
