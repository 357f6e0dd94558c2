"""Finds pictures. Their scores are of their own space, and never meet those of texts."""

import io
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from rest_framework import serializers

from core.arrays import Vectors
from feedback.attachments import attachment_files, sanitizer
from feedback.importing.readers.table import FileProblem
from feedback.models import Attachment
from feedback.serializers import FiltersSerializer, Label, Number
from media import picture_models
from media.models import PictureModel
from search.encoders.spec import ModelError
from search.web.serializers import QUERY_LENGTH
from workspaces.models import Workspace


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


class PictureQuerySerializer(FiltersSerializer):
    like = serializers.IntegerField(required=False, help_text="An attachment's id.")
    q = Label(QUERY_LENGTH, help_text="Words, for a model that can read.")
    file = serializers.FileField(required=False, help_text="A picture, which is not kept.")
    top_k = serializers.IntegerField(default=24, min_value=1, max_value=200)
    min_similarity = Number(required=False, min_value=-1, max_value=1)

    def answer(self, workspace: Workspace) -> Answer:
        records, given = self.filters().apply(workspace), self.validated_data
        if not (model := picture_models.active(workspace)):
            return Answer(
                pending=workspace.attachments.filter(content_type__startswith="image/").count()
            )
        try:
            vector, threshold = self._query(model)
        except (FileProblem, ModelError) as problem:
            raise serializers.ValidationError({"file": [str(problem)]}) from None
        threshold = given.get("min_similarity", threshold)
        rows = model.vectors.filter(attachment__feedback__in=records).exclude(
            attachment=given.get("like", 0)
        )
        scored = [
            (min(float(np.frombuffer(blob, "<f4") @ vector), 1), pk)
            for pk, blob in rows.values_list("attachment", "vector").iterator()
            if blob
        ]
        best = sorted((each for each in scored if each[0] >= threshold), reverse=True)[
            : given["top_k"]
        ]
        found = workspace.attachments.select_related("feedback").in_bulk([pk for _, pk in best])
        hits = [Hit(found[pk], similarity) for similarity, pk in best if pk in found]
        return Answer(model.version.name, threshold, model.missing().count(), hits)

    def _query(self, model: PictureModel) -> tuple[Vectors, float]:
        given: dict[str, Any] = self.validated_data
        if "like" in given:
            if (
                not (own := model.vectors.filter(attachment=given["like"]).first())
                or not own.vector
            ):
                raise FileProblem("There is no such picture, or it has not been read yet.")
            return np.frombuffer(own.vector, "<f4"), model.threshold
        if "file" in given:
            upright = io.BytesIO(sanitizer.picture(attachment_files.read(given["file"])).content)
            return picture_models.loaded_for(model).picture(upright), model.threshold
        if not given.get("q"):
            raise FileProblem("Give a picture, or words.")
        if model.text_threshold is None:
            raise ModelError(
                f"{model} finds pictures only from other pictures. "
                "An admin can add a model that reads words."
            )
        return picture_models.loaded_for(model).text(given["q"]), model.text_threshold
