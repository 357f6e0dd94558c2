"""Finds a model's files in the Hugging Face cache, downloading them only if they are not there."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from search.encoders.spec import ModelError

# Repositories also carry pickles and other frameworks' copies of the weights.
FILES = ["*.json", "*.txt", "*.model", "README.md", "model*.safetensors", "*/model.safetensors"]
LEFT_OUT = ["onnx/*", "openvino/*", "checkpoint-*"]
# A slip of the name could otherwise fill the disk, and then the memory, with a language model.
MOST_BYTES = 5 * 10**9

# By name, the share that has arrived of each download under way in this process.
downloading: dict[str, float] = {}


def snapshot(name: str, revision: str | None = None) -> Path:
    """The folder of the model's files. Its name is the resolved revision."""
    from huggingface_hub import snapshot_download

    fetch: Any = partial(
        snapshot_download, name, revision=revision, allow_patterns=FILES, ignore_patterns=LEFT_OUT
    )
    with suppress(Exception):
        folder = Path(fetch(local_files_only=True))
        # An interrupted download leaves the folder without its largest file.
        if any(folder.rglob("model*.safetensors")):
            return folder
    try:
        files = fetch(dry_run=True, tqdm_class=_counting(lambda _: None))
        size = sum(file.file_size or 0 for file in files)
        if size <= MOST_BYTES:
            return _download(name, size, fetch)
    except Exception as error:
        raise ModelError(
            f"The model {name} could not be downloaded from huggingface.co. "
            f"Check its name and this machine's connection. ({type(error).__name__})"
        ) from error
    finally:
        downloading.pop(name, None)
    raise ModelError(
        f"{name} is over {MOST_BYTES // 10**9} GB. If it is really wanted, the site's operator "
        "can download it and add it as a folder."
    )


def _counting(report: Callable[[float], object]) -> Any:
    """Stands in for the library's several bars, and passes on the bytes that each has seen."""

    class Silent(tqdm):  # type: ignore[type-arg]
        def __init__(self, *args: Any, **options: Any) -> None:
            self.counts_bytes = options.get("unit") == "B"
            options["disable"] = True
            super().__init__(*args, **options)

        def update(self, n: float = 1) -> None:
            self.n += n
            if self.counts_bytes:
                report(self.n)

    return Silent


def _download(name: str, size: int, fetch: Callable[..., str]) -> Path:
    with tqdm(desc=name, total=size, unit="B", unit_scale=True, leave=False) as bar:

        def report(arrived: float) -> None:
            bar.update(max(0, min(arrived, size) - bar.n))
            downloading[name] = bar.n / (size or 1)

        return Path(fetch(tqdm_class=_counting(report)))
