"""Turns a request to train into a queued run, or says what is missing."""

from collections.abc import Mapping
from typing import Any

from rest_framework.exceptions import ValidationError

from feedback import languages
from feedback.importing.readers.table import FileProblem
from jobs import runner
from search.encoders import catalogue
from search.encoders.spec import ModelError
from search.models import ModelVersion
from search.registry import deployments, model_versions
from training import pair_files, training_data
from training.models import TrainingRun
from workspaces.models import Workspace

Method = TrainingRun.Method


def start(workspace: Workspace, options: Mapping[str, Any]) -> TrainingRun:
    """Queues a run with these validated options, if the workspace has enough data for it."""
    job = TrainingRun(workspace=workspace, method=options["method"])
    job.settings = {name: options[name] for name in ["seed", "steps"] if name in options}
    try:
        if job.method == Method.PARALLEL:
            if not (file := options.get("file")):
                raise FileProblem("Choose a file of translations.")
            job.pairs = pair_files.read(file.name, file.chunks())
            training_data.check(job)  # Before a model is downloaded for it.
        job.base = base = _base(workspace, job.method, options.get("base"))
        if job.method == Method.AUTOENCODER:
            job.settings["dimensions"] = options.get("dimensions", base.dimension // 4)
            if job.settings["dimensions"] >= base.dimension:
                message = f"Choose fewer than the model's {base.dimension}."
                raise ValidationError({"dimensions": [message]})
        elif job.method in (Method.CATEGORIES, Method.CLASSIFIER):
            job.settings["leave_out"] = options["leave_out"]
        training_data.check(job)
    except FileProblem as problem:
        raise ValidationError({"file": [str(problem)]}) from None
    except (training_data.NotEnoughData, ModelError) as problem:
        raise ValidationError({"method": [str(problem)]}) from None
    return runner.submit(job)


def _base(workspace: Workspace, method: str, deployment_id: int | None) -> ModelVersion:
    """Returns the version to start from."""
    if deployment_id is None:
        base = _default_base(workspace, method)
    elif chosen := workspace.deployments.filter(pk=deployment_id).first():
        base = chosen.version
    else:
        raise ValidationError({"base": ["There is no such model here."]})
    if base.is_hosted:
        raise ModelError("A hosted model cannot be trained. Start from one that runs here.")
    return base


def _default_base(workspace: Workspace, method: str) -> ModelVersion:
    active = deployments.active(workspace)
    base = active.version if active else deployments.default_version()
    if method == Method.PARALLEL and (base.is_hosted or base.languages == languages.ENGLISH):
        return model_versions.pinned(catalogue.MULTILINGUAL)
    # Training again starts afresh, or there would be less and less to hold out.
    if base.training and base.training["method"] == method:
        return ModelVersion.objects.filter(pk=base.training["base"]).first() or base
    return base
