"""Has waiting attachments read, a batch at a time."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from django.conf import settings
from django.db.models import Exists, OuterRef

from core.database import writing
from feedback import limits
from feedback.attachments import attachment_files, texts
from feedback.models import Attachment
from jobs import processes
from jobs.locks import if_free, is_held
from media import picture_models
from media.models import PictureModel
from search.encoders import hub
from search.encoders.spec import ModelError
from search.registry import encoder_cache
from workspaces.models import Workspace

State = Attachment.State
# Enough to be worth loading the models for, and few enough for other workspaces to get a turn.
BATCH = 100
KINDS = ["audio/", "image/"]


def due_workspaces() -> set[int]:
    """The workspaces with unread attachments, or pictures that a candidate model has not seen."""
    if not settings.READS_ATTACHMENTS:
        return set()
    unread = Attachment.objects.filter(workspace=OuterRef("pk"), state=State.WAITING)
    due = set(Workspace.objects.filter(Exists(unread)).values_list("id", flat=True))
    candidates = PictureModel.objects.filter(is_active=False).select_related("workspace")
    return due | {model.workspace_id for model in candidates if model.missing().exists()}


def read_some(workspace_id: int) -> bool:
    """Reads a batch of recordings and one of pictures. True if there were any."""
    workspace = Workspace.objects.filter(pk=workspace_id).first()
    if not workspace or not settings.READS_ATTACHMENTS:
        return False
    worked = False
    for kind in KINDS:
        with if_free(_lock(kind, workspace_id)) as held:
            worked |= held and _batch(workspace, kind)
    return worked


def is_reading(workspace_id: int) -> bool:
    return any(is_held(_lock(kind, workspace_id)) for kind in KINDS)


def _lock(kind: str, workspace_id: int) -> str:
    return f"reading-{kind.removesuffix('/')}-{workspace_id}"


def _batch(workspace: Workspace, kind: str) -> bool:
    """Reads one batch. If a model cannot be had, its files wait, with the reason."""
    waiting = workspace.attachments.filter(state=State.WAITING, content_type__startswith=kind)
    try:
        batch = list(waiting[:BATCH])
        if kind == "image/" and batch and not picture_models.active(workspace):
            picture_models.add(workspace, picture_models.DEFAULT)
        models = list(workspace.picture_models.all()) if kind == "image/" else []
        batch = batch or next(filter(None, (list(m.missing()[:BATCH]) for m in models)), [])
        if batch:
            with encoder_cache.attempt(kind):
                for attachment, found in zip(batch, _read(batch, models), strict=False):
                    _store(attachment, found, models)
        return bool(batch)
    except ModelError as error:
        if (unaware := waiting.exclude(error=str(error))).exists():
            unaware.update(error=str(error))
        return False


def _read(batch: list[Attachment], models: list[PictureModel]) -> Iterator[dict[str, Any]]:
    """Gives what was found in each file, up to and including one that crashes the process."""
    speech = "" if batch[0].is_image else str(hub.snapshot(settings.SPEECH_MODEL))
    image_models = {model.pk: str(picture_models.folder_of(model.version)) for model in models}
    requests = [
        {
            "path": str(attachment_files.path_of(each.key)),
            "content_type": each.content_type,
            "speech": speech,
            "ocr": each.is_image and each.state == State.WAITING,
            "image_models": {
                pk: image_models[pk]
                for pk in set(image_models) - set(each.vectors.values_list("model", flat=True))
            },
        }
        for each in batch
    ]
    is_ready = False
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "requests.json").write_text(json.dumps(requests))
        try:
            with processes.started("media.readers", Path(folder)) as messages:
                for message in filter(None, messages):
                    if is_ready:
                        yield message
                    is_ready = True
        except processes.Died as reason:
            if not is_ready:
                raise ModelError("The model for it could not be loaded.", 300) from reason
            yield {"error": f"It could not be read. {reason}"}


def _store(attachment: Attachment, found: dict[str, Any], models: list[PictureModel]) -> None:
    vectors = found.pop("vectors", {})
    if "text" in found:
        found["text"] = limits.without_nul(found["text"])[: limits.TEXT]
    with writing(attachment.workspace_id):
        for model in attachment.workspace.picture_models.filter(pk__in=[m.pk for m in models]):
            if model.missing().filter(pk=attachment.pk).exists():
                vector = np.array(vectors.get(str(model.pk), []), "<f4").tobytes()
                model.vectors.create(attachment=attachment, vector=vector)
        state = State.FAILED if "error" in found else State.DONE
        texts.store(attachment, only_in=[State.WAITING], **{"error": "", "state": state} | found)
