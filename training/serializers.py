from typing import Any

from rest_framework import serializers

from feedback import languages
from feedback.importing.readers.table import FileProblem
from feedback.serializers import Number
from jobs import runner
from search.encoders import catalogue
from search.encoders.spec import ModelError
from search.models import ModelVersion
from search.registry import deployments, model_versions
from training import material, pair_files
from training.models import TrainingRun
from workspaces.models import Workspace

Method = TrainingRun.Method


class WishSerializer(serializers.Serializer[Any]):
    method = serializers.ChoiceField(Method.choices)
    base = serializers.IntegerField(
        required=False, help_text="The deployment to start from. By default, the one in use."
    )
    file = serializers.FileField(required=False, help_text="For `parallel`: the translations.")
    dimensions = serializers.IntegerField(
        required=False, min_value=8, help_text="For `autoencoder`. By default, a quarter."
    )
    leave_out = Number(
        default=0.05,
        min_value=0,
        max_value=0.5,
        help_text="The share of categories not to train on.",
    )
    steps = serializers.IntegerField(required=False, min_value=1, max_value=100_000)
    seed = serializers.IntegerField(default=0, min_value=0, max_value=2**31 - 1)

    def start(self, workspace: Workspace) -> TrainingRun:
        self.is_valid(raise_exception=True)
        given = self.validated_data
        job = TrainingRun(workspace=workspace, method=given["method"])
        job.settings = {name: given[name] for name in ["seed", "steps"] if name in given}
        try:
            if job.method == Method.PARALLEL:
                if not (file := given.get("file")):
                    raise FileProblem("Choose a file of translations.")
                job.pairs = pair_files.read(file.name, file.chunks())
                material.check(job)  # Before a model is downloaded for it.
            job.base = base = self._base(workspace)
            if job.method == Method.AUTOENCODER:
                job.settings["dimensions"] = given.get("dimensions", base.dimension // 4)
                if job.settings["dimensions"] >= base.dimension:
                    message = f"Choose fewer than the model's {base.dimension}."
                    raise serializers.ValidationError({"dimensions": [message]})
            elif job.method in (Method.CATEGORIES, Method.CLASSIFIER):
                job.settings["leave_out"] = given["leave_out"]
            material.check(job)
        except FileProblem as problem:
            raise serializers.ValidationError({"file": [str(problem)]}) from None
        except (material.NotEnoughData, ModelError) as problem:
            raise serializers.ValidationError({"method": [str(problem)]}) from None
        return runner.submit(job)

    def _base(self, workspace: Workspace) -> ModelVersion:
        given = self.validated_data
        if "base" in given:
            if not (chosen := workspace.deployments.filter(pk=given["base"]).first()):
                raise serializers.ValidationError({"base": ["There is no such model here."]})
            base = chosen.version
        else:
            active = deployments.active(workspace)
            base = active.version if active else deployments.default_version()
            if given["method"] == Method.PARALLEL and (
                base.is_hosted or base.languages == languages.ENGLISH
            ):
                return model_versions.pinned(catalogue.MULTILINGUAL)
            # Training again starts afresh, or there would be less and less to hold out.
            if base.training and base.training["method"] == given["method"]:
                base = ModelVersion.objects.filter(pk=base.training["base"]).first() or base
        if base.is_hosted:
            raise ModelError("A hosted model cannot be trained. Start from one that runs here.")
        return base


class TrainingRunSerializer(serializers.ModelSerializer[TrainingRun]):
    base = serializers.CharField(source="base.name", allow_null=True, read_only=True)

    class Meta:
        model = TrainingRun
        fields = ["id", "state", "deployment", "method", "base", "settings", "counts"]
        fields += ["done", "total", "losses", "report", "conclusion", "error"]
        read_only_fields = fields
