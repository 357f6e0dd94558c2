"""Copies a model's folder under a hash of its contents, so that it cannot change in use."""

import hashlib
import shutil
import tempfile
from functools import lru_cache
from pathlib import Path

from search.encoders import hub
from search.encoders.spec import ModelChanged, ModelError, ModelSpec, Origin


def model_folder(spec: ModelSpec, copies: Path) -> Path:
    """Returns the folder that holds this exact revision of a local model."""
    if spec.provider == Origin.HUB:
        return hub.snapshot(spec.name, spec.revision)
    if (copies / spec.revision).exists():
        return copies / spec.revision
    if spec.provider == Origin.TRAINED:
        raise ModelChanged(f"The files of {spec.name} are missing from the data folder.")
    if has_changed(spec):
        raise ModelChanged(
            f"The files in {spec.name} are not those that were added, and the copy of those is "
            "gone. Put them back, or add the folder again as a new model."
        )
    return copy(Path(spec.name), copies)


def copy(folder: Path, copies: Path) -> Path:
    """Copies a model's files, and returns the copy, which is named for its revision."""
    if not is_model(folder):
        raise ModelError(f"{folder} is not a model's folder: it has no config.json.")
    try:
        if not (target := copies / revision(folder)).exists():
            copies.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=copies) as scratch:
                draft = Path(scratch, "draft")
                for name in _names(folder):
                    (draft / name).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(folder / name, draft / name)
                # Measured again, in case the folder was being written.
                if not (target := copies / revision(draft)).exists():
                    draft.rename(target)
    except OSError as error:
        raise ModelError(f"{folder} could not be copied: {error.strerror}.") from error
    return target


def is_model(folder: Path) -> bool:
    return any((folder / name).is_file() for name in ["config.json", "modules.json"])


def has_changed(spec: ModelSpec) -> bool:
    try:
        return spec.provider == Origin.FOLDER and revision(Path(spec.name)) != spec.revision
    except OSError:
        return True


def revision(folder: Path) -> str:
    stats = {name: (folder / name).stat() for name in _names(folder)}
    # On Windows, st_ctime is when the file was created, so it misses a change in place.
    files = tuple((name, s.st_size, s.st_ctime_ns, s.st_mtime_ns) for name, s in stats.items())
    return _digest(folder, files)


@lru_cache
def _digest(folder: Path, files: tuple[tuple[str, int, int, int], ...]) -> str:
    whole = hashlib.sha256()
    for name, *_ in files:
        with (folder / name).open("rb") as file:
            whole.update(name.encode() + hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()[:40]


def _names(folder: Path) -> list[str]:
    """Lists the files that a download would fetch, which leaves out code and pickles."""
    from huggingface_hub.utils import filter_repo_objects  # type: ignore[attr-defined]

    names = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    return sorted(
        filter_repo_objects(names, allow_patterns=hub.FILES, ignore_patterns=[*hub.LEFT_OUT, ".*"])
    )
