"""Finds pictures. Their scores are of their own space, and never meet those of texts."""

import io
from dataclasses import dataclass, field
from typing import IO

import numpy as np
from django.db.models import QuerySet

from core.arrays import Vectors
from core.errors import Refused
from feedback.attachments import attachment_files, sanitizer
from feedback.filters import Filters
from feedback.importing.readers.table import FileProblem
from feedback.models import Attachment
from media import picture_models
from media.models import PictureModel
from search.encoders.spec import ModelError
from workspaces.models import Workspace


class BadQuery(Refused):
    """The query names no picture or words that the active model can embed."""


@dataclass(frozen=True)
class Hit:
    attachment: Attachment
    similarity: float


@dataclass(frozen=True)
class Answer:
    model: str = ""
    min_similarity: float | None = None
    pending: int = 0
    results: list[Hit] = field(default_factory=list)


@dataclass(frozen=True)
class PictureQuery:
    """What to look for: pictures like an attachment, else like a file, else fitting the words."""

    filters: Filters
    top_k: int
    min_similarity: float | None = None
    like: int | None = None
    file: IO[bytes] | None = None
    words: str = ""


def pictures(workspace: Workspace) -> QuerySet[Attachment]:
    return workspace.attachments.filter(content_type__startswith="image/")


def latest(workspace: Workspace, filters: Filters) -> QuerySet[Attachment]:
    """Returns the pictures of the records that pass the filters, newest first."""
    return pictures(workspace).filter(feedback__in=filters.apply(workspace)).order_by("-id")


def search(workspace: Workspace, query: PictureQuery) -> Answer:
    """Finds the pictures nearest to the query. Raises BadQuery if it cannot be embedded."""
    model = picture_models.active(workspace)
    if not model:
        return Answer(pending=pictures(workspace).count())
    try:
        vector, threshold = _embed_query(model, query)
    except (FileProblem, ModelError) as problem:
        raise BadQuery(str(problem)) from None
    if query.min_similarity is not None:
        threshold = query.min_similarity
    rows = model.vectors.filter(attachment__feedback__in=query.filters.apply(workspace))
    if query.like is not None:
        rows = rows.exclude(attachment=query.like)
    scored = [
        (min(float(np.frombuffer(blob, "<f4") @ vector), 1), pk)
        for pk, blob in rows.values_list("attachment", "vector").iterator()
        if blob
    ]
    matches = [(similarity, pk) for similarity, pk in scored if similarity >= threshold]
    best = sorted(matches, reverse=True)[: query.top_k]
    found = workspace.attachments.select_related("feedback").in_bulk([pk for _, pk in best])
    hits = [Hit(found[pk], similarity) for similarity, pk in best if pk in found]
    return Answer(model.version.name, threshold, model.missing().count(), hits)


def _embed_query(model: PictureModel, query: PictureQuery) -> tuple[Vectors, float]:
    """Returns the query's vector, and the model's threshold for that kind of query."""
    if query.like is not None:
        stored = model.vectors.filter(attachment=query.like).first()
        if not stored or not stored.vector:
            raise BadQuery("There is no such picture, or it has not been read yet.")
        return np.frombuffer(stored.vector, "<f4"), model.threshold
    if query.file is not None:
        upright = io.BytesIO(sanitizer.picture(attachment_files.read(query.file)).content)
        return picture_models.loaded_for(model).picture(upright), model.threshold
    if not query.words:
        raise BadQuery("Give a picture, or words.")
    if model.text_threshold is None:
        raise BadQuery(
            f"{model} finds pictures only from other pictures. "
            "An admin can add a model that reads words."
        )
    return picture_models.loaded_for(model).text(query.words), model.text_threshold
