"""Finds a model's files in the Hugging Face cache, downloading them only if they are not there."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from search.encoders import catalogue
from search.encoders.spec import ModelError

# Repositories also carry pickles and other frameworks' copies of the weights.
FILES = ["*.json", "*.txt", "*.model", "README.md", "model*.safetensors", "*/model.safetensors"]
LEFT_OUT = ["onnx/*", "openvino/*", "checkpoint-*"]
# The same weights at another precision, which transformers does not load.
VARIANTS = ["model.fp16*", "model.fp32*", "model.bf16*", "model.safetensors.index.*.json"]
# A slip of the name could otherwise fill the disk, and then the memory, with a language model.
MAX_BYTES = 5 * 10**9

# By name, the share that has arrived of each download under way in this process.
downloading: dict[str, float] = {}


def snapshot(name: str, revision: str | None = None) -> Path:
    """Returns the folder of the model's files, which is named for the resolved revision."""
    from huggingface_hub import snapshot_download

    name, ignored = catalogue.without_address(name), [*LEFT_OUT, *VARIANTS]
    fetch: Any = partial(
        snapshot_download, name, revision=revision, allow_patterns=FILES, ignore_patterns=ignored
    )
    with suppress(Exception):
        folder = Path(fetch(local_files_only=True))
        # An interrupted download leaves the folder without its largest file.
        if any(folder.rglob("model*.safetensors")):
            return folder
    try:
        files = fetch(dry_run=True, tqdm_class=_silent_bar(lambda _: None))
        size = sum(file.file_size or 0 for file in files)
        if size <= MAX_BYTES:
            return _download(name, size, fetch)
    except Exception as error:
        raise ModelError(_explain(name, error)) from error
    finally:
        downloading.pop(name, None)
    raise ModelError(
        f"{name} is over {MAX_BYTES // 10**9} GB. If it is really wanted, the site's operator "
        "can download it and add it as a folder."
    )


def _explain(name: str, error: Exception) -> str:
    """Says why a download failed, and what to do about it."""
    from huggingface_hub.errors import GatedRepoError, HfHubHTTPError, RepositoryNotFoundError

    cause: BaseException | None = error
    while cause is not None and not isinstance(cause, HfHubHTTPError):
        cause = cause.__cause__
    token = (
        "the site's operator to set HF_TOKEN to a read token of that account "
        "(https://huggingface.co/settings/tokens) and restart Embedsite."
    )
    if isinstance(cause, GatedRepoError):
        return (
            f"The model {name} is gated. Log in at https://huggingface.co/{name} and accept its "
            f"terms. Once access is granted, ask {token}"
        )
    # Without a login, the Hub gives one answer for a private model and for a missing one.
    if isinstance(cause, RepositoryNotFoundError) or (cause and cause.response.status_code == 401):
        return (
            f"The model {name} could not be downloaded: it does not exist, or needs a login. "
            "Check its name. If that is right, log in to huggingface.co with an account that "
            f"may see it, accept any terms on its page, and ask {token}"
        )
    return (
        f"The model {name} could not be downloaded from huggingface.co. "
        f"Check its name and this machine's connection. ({type(error).__name__})"
    )


def _silent_bar(report: Callable[[float], object]) -> Any:
    """Returns a progress bar class that draws nothing and reports the bytes received."""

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

        return Path(fetch(tqdm_class=_silent_bar(report)))
