"""Makes SmolLM2-135M in the three forms of examples/llama, with NumPy's logits and llama.cpp's greedy tokens."""

import argparse
import json
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import hf_hub_download

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "fixtures/generate"))

from llama_forms import GGUF_FILE, write_forms

SOURCE = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPT = "The 3 largest rivers of Europe are"
GREEDY_TOKENS = 16


@contextmanager
def llama_server(model):
    """Runs llama.cpp's server on a free loopback port, and gives a function that posts to it."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [
        Path(sys.prefix) / "bin/llama-server",
        "-m",
        model,
        "-c",
        "256",
        "-t",
        "1",
        "--port",
        str(port),
    ]
    server = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def post(path, **fields):
        for _ in range(120):
            try:
                return json.load(direct.open(f"http://127.0.0.1:{port}/{path}", json.dumps(fields).encode()))
            except OSError:  # It refuses, and then answers 503, until the model is loaded.
                time.sleep(0.5)
        raise RuntimeError("llama-server did not answer.")

    try:
        yield post
    finally:
        server.terminate()
        server.wait()


def prepare(folder):
    (folder / "bf16").mkdir(parents=True, exist_ok=True)
    for name in ("config.json", "tokenizer.json", "model.safetensors"):
        shutil.copyfile(hf_hub_download(SOURCE, name), folder / "bf16" / name)
    logits_after = write_forms(folder)
    with llama_server(folder / GGUF_FILE) as post:
        tokens = post("tokenize", content=PROMPT)["tokens"]
        answer = post("completion", prompt=tokens, n_predict=GREEDY_TOKENS, temperature=0, n_probs=5)
    # For each step, the likeliest tokens and their log-probabilities. llama.cpp chose the first.
    greedy = [
        [{"id": choice["id"], "logprob": choice["logprob"]} for choice in step["top_logprobs"]]
        for step in answer["completion_probabilities"]
    ]
    expected = {"prompt": PROMPT, "tokens": tokens, "greedy": greedy, "logits": logits_after(tokens)}
    (folder / "expected.json").write_text(json.dumps(expected))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    prepare(parser.parse_args().folder)
