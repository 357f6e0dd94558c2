"""Finds a model's files in the Hugging Face cache, downloading them only if they are not there."""

from contextlib import suppress
from pathlib import Path

from search.encoders.spec import ModelError

# Repositories also carry pickles and other frameworks' copies of the weights.
FILES = ["*.json", "*.txt", "*.model", "README.md", "model*.safetensors", "*/model.safetensors"]
LEFT_OUT = ["onnx/*", "openvino/*", "checkpoint-*"]


def snapshot(name: str, revision: str | None = None) -> Path:
    """The folder of the model's files. Its name is the resolved revision."""
    with suppress(Exception):
        folder = _snapshot(name, revision, offline=True)
        if _is_whole(folder):
            return folder
    try:
        return _snapshot(name, revision, offline=False)
    except Exception as error:
        raise ModelError(
            f"The model {name} could not be downloaded from huggingface.co. "
            f"Check its name and this machine's connection. ({type(error).__name__})"
        ) from error


def _snapshot(name: str, revision: str | None, offline: bool) -> Path:
    from huggingface_hub import snapshot_download

    return Path(
        snapshot_download(
            name,
            revision=revision,
            allow_patterns=FILES,
            ignore_patterns=LEFT_OUT,
            local_files_only=offline,
        )
    )


def _is_whole(folder: Path) -> bool:
    # An interrupted download leaves the folder without its largest file.
    return any(folder.glob("*.json")) and any(folder.rglob("model*.safetensors"))
