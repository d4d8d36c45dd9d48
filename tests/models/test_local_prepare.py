import hashlib
import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import gguf
import huggingface_hub
import numpy as np
import pytest

from council.errors import CouncilError
from council.routing.chains import anchored
from workers.errors import UnusableModel
from workers.models.local import download
from workers.models.local.gguf_files import choose_gguf
from workers.models.local.prepare import prepare

CONFIG = {
    "model_type": "llama",
    "vocab_size": 4,
    "max_position_embeddings": 64,
    "hidden_size": 32,
    "num_hidden_layers": 1,
    "intermediate_size": 32,
    "num_attention_heads": 8,
    "rms_norm_eps": 1e-5,
}
TOKENIZER = {
    "model": {"type": "BPE", "vocab": {"a": 0, "b": 1, "ab": 2}, "merges": ["a b"]},
    "pre_tokenizer": {"type": "ByteLevel"},
}
# Every value is its row's number, which bfloat16 holds exactly.
ROWS = np.repeat(np.arange(32, dtype=np.float32), 32).reshape(32, 32)


def model_files(tokenizer=TOKENIZER, **config):
    data = (ROWS.view(np.uint32) >> 16).astype(np.uint16).tobytes()
    header = {
        f"model.layers.0.self_attn.{part}_proj.weight": {
            "dtype": "BF16",
            "shape": [32, 32],
            "data_offsets": [index * len(data), (index + 1) * len(data)],
        }
        for index, part in enumerate("qv")
    }
    encoded = json.dumps(header).encode()
    return {
        "config.json": json.dumps(CONFIG | config).encode(),
        "tokenizer.json": json.dumps(tokenizer).encode(),
        "model.safetensors": len(encoded).to_bytes(8, "little") + encoded + data * 2,
    }


@pytest.fixture
def folder_of(tmp_path):
    def write(files):
        (tmp_path / "model").mkdir(exist_ok=True)
        for name, content in files.items():
            (tmp_path / "model" / name).write_bytes(content)
        return str(tmp_path / "model")

    return write


@pytest.fixture(autouse=True)
def llama_on_path(tmp_path, monkeypatch):
    (tmp_path / "llama-server").touch(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")


class Hub(BaseHTTPRequestHandler):
    """Serves one repository, `lab/tiny`."""

    def do_GET(self):
        path, files = urlsplit(self.path).path, self.server.files
        if path == "/api/models/lab/tiny":
            listing = [{"rfilename": name} for name in files]
            body = json.dumps({"id": "lab/tiny", "siblings": listing}).encode()
        elif (body := files.get(path.removeprefix("/lab/tiny/resolve/main/"))) is None:
            return self.send_error(404)
        self.server.asked.add(path.rpartition("/")[2])
        self.send_response(200)
        self.send_header("Content-Length", len(body))
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("X-Repo-Commit", "0" * 40)
        self.end_headers()
        return self.wfile.write(body if self.command == "GET" else b"")

    def do_HEAD(self):
        self.do_GET()


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.files, server.asked = {}, set()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        api = huggingface_hub.HfApi(f"http://127.0.0.1:{server.server_port}", token=False)
        monkeypatch.setattr(huggingface_hub, "model_info", api.model_info)
        monkeypatch.setattr(huggingface_hub, "hf_hub_download", api.hf_hub_download)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub-cache"))
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_TELEMETRY", True)
        yield server
        server.shutdown()


def tensors_of(path):
    return {t.name: gguf.dequantize(t.data, t.tensor_type) for t in gguf.GGUFReader(path).tensors}


def test_conversion_keeps_the_weights_and_pairs_the_rotated_rows(folder_of):
    tensors = tensors_of(prepare(folder_of(model_files()), print))
    assert np.allclose(tensors["blk.0.attn_v.weight"], ROWS, rtol=0.01)
    assert list(tensors["blk.0.attn_q.weight"][:8, 0].round()) == [0, 2, 1, 3, 4, 6, 5, 7]


def test_llama_3_slows_only_its_long_waves(folder_of):
    rope = {"rope_type": "llama3", "factor": 8, "low_freq_factor": 1, "high_freq_factor": 4}
    files = model_files(rope_scaling=rope | {"original_max_position_embeddings": 64})
    assert list(tensors_of(prepare(folder_of(files), print))["rope_freqs.weight"]) == [1, 8]


def test_sentencepiece_tokens_score_in_the_order_they_merge(folder_of):
    vocabulary = {"<0x0A>": 0, "a": 1, "aaa": 2, "aa": 3}
    model = {"type": "BPE", "byte_fallback": True, "vocab": vocabulary, "merges": [["a", "a"], ["aa", "a"]]}
    fields = gguf.GGUFReader(prepare(folder_of(model_files({"model": model})), print)).fields
    scores = fields["tokenizer.ggml.scores"].contents()
    assert scores[3] > scores[2] > scores[1]
    assert fields["tokenizer.ggml.token_type"].contents()[0] == gguf.TokenType.BYTE


def test_a_folder_is_converted_once_until_it_changes(folder_of):
    folder = folder_of(model_files())
    first = prepare(folder, print)
    assert prepare(folder, pytest.fail) == first
    assert prepare(folder_of(model_files(rope_theta=5.0)), print) != first


def test_gguf_is_used_where_it_lies(folder_of, tmp_path, monkeypatch):
    folder = folder_of({"tiny.gguf": b"GGUF"})
    monkeypatch.chdir(tmp_path)
    assert (
        prepare("model", pytest.fail) == prepare("model/tiny.gguf", pytest.fail) == Path(folder, "tiny.gguf")
    )
    assert (anchored("local/model"), anchored("local/lab/tiny")) == (f"local/{folder}", "local/lab/tiny")


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "no .gguf"),
        ({"tiny.gguf": b"version https://git-lfs"}, "not a GGUF file"),
        ({"a-q2_k.gguf": b"GGUF", "a-q3_k.gguf": b"GGUF"}, "It has: a-q2_k.gguf, a-q3_k.gguf"),
        (model_files(model_type="qwen3"), "architecture is 'qwen3'"),
        (model_files(rope_scaling={"type": "yarn"}), "yarn"),
        (model_files(TOKENIZER | {"pre_tokenizer": {"type": "Whitespace"}}), "tokenizer"),
        (model_files() | {"config.json": b"{"}, "damaged"),
        (model_files() | {"model.safetensors": model_files()["model.safetensors"][:-9]}, "damaged"),
        (model_files() | {"model.safetensors": b"version https://git-lfs"}, "damaged"),
    ],
)
def test_what_cannot_be_served_is_refused_with_the_cause(folder_of, files, cause):
    with pytest.raises(UnusableModel, match=cause):
        prepare(folder_of(files), print)


def test_a_split_model_is_chosen_whole():
    parts = ["m-Q4_K_M-00001-of-00002.gguf", "m-Q4_K_M-00002-of-00002.gguf"]
    files = ["README.md", "mmproj-Q4_K_M.gguf", "m-Q8_0.gguf", *reversed(parts)]
    assert choose_gguf("m", files) == choose_gguf("m", files, parts[1]) == parts


def test_a_hub_model_is_fetched_with_progress_and_then_needs_no_network(hub, monkeypatch):
    monkeypatch.setattr(download, "REPORT_SECONDS", 0)
    hub.files |= model_files() | {"pytorch_model.bin": b"unwanted"}
    lines = []
    model = prepare("lab/tiny", lines.append)
    assert [line.split()[0] for line in lines] == ["Downloading", "Downloading", "Converting"]
    assert list(model.parent.iterdir()) == [model]
    assert "pytorch_model.bin" not in hub.asked
    hub.files.clear()
    assert prepare("lab/tiny", pytest.fail) == model


def test_only_the_chosen_gguf_is_fetched(hub):
    hub.files |= {"t-q2_k.gguf": b"GGUF2", "t-q4_k_m.gguf": b"GGUF4", "t-q8_0.gguf": b"GGUF8"}
    assert prepare("lab/tiny", print).read_bytes() == b"GGUF4"
    assert prepare("lab/tiny/t-q2_k.gguf", print).read_bytes() == b"GGUF2"
    assert "t-q8_0.gguf" not in hub.asked


def test_another_architecture_is_refused_before_its_weights_are_fetched(hub):
    hub.files |= model_files(model_type="gpt2")
    with pytest.raises(UnusableModel, match="gpt2"):
        prepare("lab/tiny", print)
    assert "model.safetensors" not in hub.asked


@pytest.mark.parametrize("name", ["lab/tinny", "not a/name", "./missing"])
def test_an_unknown_name_is_unusable(hub, name):
    with pytest.raises(UnusableModel, match=name):
        prepare(name, print)


def test_no_network_is_not_mistaken_for_an_unknown_name(hub):
    hub.shutdown()
    hub.server_close()
    with pytest.raises(CouncilError, match="Check the network"):
        prepare("lab/tiny", print)
