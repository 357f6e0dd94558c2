"""Downloads, against a loopback server that answers as the Hugging Face Hub does."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from search.encoders import catalogue, hub
from search.encoders.spec import ModelError

COMMIT = "a" * 40
# The weights of openai/whisper-large-v3, in megabytes. Here they have so many bytes.
SIZES = {
    "config.json": 1,
    "flax_model.msgpack": 6174,
    "model.fp32-00001-of-00002.safetensors": 4993,
    "model.fp32-00002-of-00002.safetensors": 1181,
    "model.safetensors": 3087,
    "model.safetensors.index.fp32.json": 1,
    "pytorch_model.bin": 3087,
}


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.path.partition("?")[0]
        name = path.rpartition("/")[2]
        if "/private" in path:
            self.answer(401, b"")
        elif "/gated/resolve/" in path:  # Anyone may list a gated model's files.
            self.answer(401, b"", {"X-Error-Code": "GatedRepo"})
        elif "/broken" in path:
            self.answer(403, b"")
        elif "/resolve/" in path:
            self.answer(200, bytes(SIZES[name]), {"X-Repo-Commit": COMMIT, "ETag": oid(name)})
        elif "/tree/" in path:
            listing = [
                {"type": "file", "path": name, "size": size, "oid": oid(name)}
                for name, size in SIZES.items()
            ]
            self.answer(200, json.dumps(listing).encode())
        else:
            self.answer(200, json.dumps({"id": "lab/model", "sha": COMMIT}).encode())

    do_HEAD = do_GET

    def answer(self, status, content, headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content)

    def log_message(self, *_):
        pass


def oid(name):
    return hashlib.sha1(name.encode()).hexdigest()


@pytest.fixture
def local_hub(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        for name, value in {
            "ENDPOINT": url,
            "HUGGINGFACE_CO_URL_TEMPLATE": url + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path),
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
        }.items():
            monkeypatch.setattr(f"huggingface_hub.constants.{name}", value)
        yield
        server.shutdown()


def test_weights_at_another_precision_are_neither_counted_nor_fetched(local_hub, monkeypatch):
    monkeypatch.setattr(hub, "MAX_BYTES", hub.MAX_BYTES // 10**6)
    folder = hub.snapshot("lab/whisper")
    assert sorted(path.name for path in folder.iterdir()) == ["config.json", "model.safetensors"]
    assert hub.snapshot("https://huggingface.co/lab/whisper/tree/main") == folder


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("lab/gated", "huggingface.co/lab/gated and accept its terms.*HF_TOKEN"),
        ("lab/private", "does not exist, or needs a login.*HF_TOKEN"),
        ("lab/broken", "this machine's connection"),
    ],
)
def test_a_refused_download_says_what_to_do(local_hub, name, words):
    with pytest.raises(ModelError, match=words):
        hub.snapshot(name)


@pytest.mark.parametrize("name", ["intfloat/e5-small-v2", "bert-base-uncased", "models-lab/v1.5"])
def test_a_pasted_address_gives_the_name(name):
    for site in ["https://huggingface.co", "http://www.HuggingFace.co", "huggingface.co", "hf.co"]:
        for rest in ["", "/", "/tree/main", "/tree/main/", "/blob/main/README.md", "?a=b/c", "#x "]:
            assert catalogue.full_name(f"{site}/{name}{rest}") == name


@pytest.mark.parametrize(
    "name",
    [
        "https://huggingface.co/lab/model/tree/v2",
        "https://huggingface.co/datasets/reviews",
        "https://huggingface.co/models?search=e5",
        "https://huggingface.co.example/lab/model",
        "ollama:hf.co/lab/model",
    ],
)
def test_what_is_not_a_models_main_branch_is_not_taken_for_it(name):
    assert catalogue.full_name(name) == name
