"""Adds models for pictures and switches between them."""

import io
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from django.conf import settings

from core.database import locked_transaction, writing
from core.errors import Refused
from jobs import dispatch
from media import tasks
from media.models import PictureModel
from media.readers.pictures import ImageEncoder
from search.encoders import folders, hub
from search.encoders.spec import ModelError, Origin
from search.models import ModelVersion
from search.registry import encoder_cache, model_versions
from workspaces.models import Workspace


class CatalogueEntry(NamedTuple):
    summary: str
    threshold: float
    text_threshold: float


DEFAULT = "facebook/dinov2-small"
CATALOGUE = {
    DEFAULT: CatalogueEntry("Small, and good at the same object. The default.", 0.5, 0),
    "microsoft/resnet-50": CatalogueEntry("The classic features.", 0.6, 0),
    "google/siglip-base-patch16-224": CatalogueEntry(
        "Also finds pictures from words. 800 MB.", 0.75, 0.05
    ),
}
UNKNOWN = CatalogueEntry("", 0.7, 0.2)
# Stands where a text model's pooling does, and keeps the two kinds of version apart.
PICTURES = "pictures"
NOT_INSTALLED = "Searching pictures needs Embedsite's media extra, which is not installed."


def active(workspace: Workspace) -> PictureModel | None:
    return workspace.picture_models.filter(is_active=True).select_related("version").first()


def folder_of(version: ModelVersion) -> Path:
    return folders.model_folder(version.spec, settings.MODEL_COPIES)


@lru_cache(2)
def load(folder: Path) -> ImageEncoder:
    if not settings.READS_ATTACHMENTS:
        raise ModelError(NOT_INSTALLED)
    try:
        return ImageEncoder(folder)
    except (AttributeError, ImportError, KeyError, OSError, ValueError) as error:
        raise ModelError(
            f"This is not a model for pictures that Embedsite can run ({type(error).__name__})."
        ) from error


def loaded_for(model: PictureModel) -> ImageEncoder:
    return load(folder_of(model.version))


def add(workspace: Workspace, name: str) -> PictureModel:
    """Adds a picture model to the workspace. The first one becomes active at once."""
    origin, name = model_versions.resolve(name, any_folder=False)
    if origin is Origin.HOSTED:
        raise ModelError("Name one that runs here.")
    if not settings.READS_ATTACHMENTS:
        raise ModelError(NOT_INSTALLED)
    with encoder_cache.attempt(name):
        is_hub = origin is Origin.HUB
        folder = hub.snapshot(name) if is_hub else folders.copy(Path(name), settings.MODEL_COPIES)
    model, entry = load(folder), CATALOGUE.get(name, UNKNOWN)
    dimension = _dimension(model)
    with locked_transaction("versions"):
        version, _ = ModelVersion.objects.get_or_create(
            provider=origin,
            name=name,
            revision=folder.name,
            pooling=PICTURES,
            chosen={"for": PICTURES},
            defaults={"dimension": dimension, "token_limit": 0},
        )
    with writing(workspace.pk):
        fields = {"threshold": entry.threshold, "is_active": not active(workspace)}
        if model.reads_text:
            fields["text_threshold"] = entry.text_threshold
        dispatch.enqueue(tasks.read_attachments, workspace.pk)
        return workspace.picture_models.get_or_create(version=version, defaults=fields)[0]


def activate(model: PictureModel) -> None:
    with writing(model.workspace_id):
        if left := model.missing().exclude(state="waiting").count():
            raise Refused(f"{model} is still being prepared. Pictures left: {left:,}.")
        model.workspace.picture_models.update(is_active=False)
        model.workspace.picture_models.filter(pk=model.pk).update(is_active=True)


def set_thresholds(model: PictureModel, thresholds: Mapping[str, float]) -> None:
    """Sets `threshold` and `text_threshold`. A model that cannot read words has no second one."""
    usable = {name: value for name, value in thresholds.items() if getattr(model, name) is not None}
    model.workspace.picture_models.filter(pk=model.pk).update(**usable)


def remove(model: PictureModel) -> None:
    with writing(model.workspace_id):
        if not PictureModel.objects.filter(pk=model.pk, is_active=False).delete()[0]:
            raise Refused("The model in use cannot be removed. Switch to another one first.")


def _dimension(model: ImageEncoder) -> int:
    from PIL import Image

    file = io.BytesIO()
    Image.new("RGB", (8, 8), "grey").save(file, "png")
    try:
        return len(model.picture(file))
    except (AttributeError, RuntimeError, TypeError, ValueError) as error:
        raise ModelError(
            "This model loads, but it does not turn a picture into a vector."
        ) from error
