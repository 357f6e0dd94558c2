"""Takes a run from its data to a model version. Nothing is left of one that does not finish."""

import json
import math
import shutil
import time
from contextlib import closing
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np
from django.conf import settings

from core.database import writing
from evaluation.models import TrainedOn
from evaluation.omissions import Omissions
from jobs import processes, runner
from jobs.models import UNFINISHED, State
from search.encoders import folders, inspection
from search.encoders.spec import ModelError, Origin, Settings
from search.models import ModelVersion
from search.registry import encoder_cache, lifecycle
from training import assessment, coverage, files
from training.models import TrainingRun
from training.trainer import launcher
from training.trainer.config import TrainingConfig
from training.training_data import Dataset, NotEnoughData, gather

Method = TrainingRun.Method
# Unless the run says otherwise, so many steps for each text, within these bounds.
STEPS = {
    Method.CATEGORIES: (0.4, 60, 1_000),
    Method.JUDGMENTS: (0.2, 30, 500),
    Method.CLASSIFIER: (0.25, 40, 1_000),
    Method.PARALLEL: (0.2, 100, 3_000),
    Method.AUTOENCODER: (0.03, 30, 300),
}
CURVE_POINTS = 100


def run(job: TrainingRun) -> None:
    """Trains a model, from the start and with the same seed if it was interrupted.

    The caller holds the job's lock.
    """
    folder = files.scratch(job.pk)
    shutil.rmtree(folder, ignore_errors=True)
    try:
        runner.attempt(job, partial(_train, job, folder), ModelError, NotEnoughData, processes.Died)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    TrainingRun.objects.filter(pk=job.pk).exclude(state__in=UNFINISHED).update(pairs=[])


def _train(job: TrainingRun, folder: Path) -> None:
    if not job.base:
        raise ModelError("The model that it was to start from has been removed.")
    folder.mkdir(mode=0o700, parents=True)
    dataset = gather(job)
    left_out = coverage.left_out(job, dataset)
    _fit(job, job.base, dataset, folder)
    _register(job, job.base, dataset, left_out, folder / "model")


def _fit(job: TrainingRun, base: ModelVersion, dataset: Dataset, folder: Path) -> None:
    counts, (each, least, most) = dataset.counts(), STEPS[Method(job.method)]
    steps = job.settings.get("steps") or int(np.clip(each * counts["trained_on"], least, most))
    job.advance(
        done=0, total=steps, losses=[], counts=counts, settings=job.settings | {"steps": steps}
    )
    if dataset.texts:
        np.save(
            folder / "vectors.npy", assessment.passages(encoder_cache.encoder(base), dataset.texts)
        )
    config = TrainingConfig(
        method=job.method,
        base=str(folders.model_folder(base.spec, settings.MODEL_COPIES)),
        groups=dataset.groups,
        pairs=dataset.pairs,
        **{
            name: getattr(base, name)
            for name in ["pooling", "token_limit", "query_prefix", "passage_prefix"]
        },
        **{name: job.settings.get(name, 0) for name in ["seed", "steps", "dimensions"]},
    )
    (folder / "training.json").write_text(json.dumps(asdict(config)))
    saved = time.monotonic()
    with closing(launcher.losses(folder)) as progress:
        for losses in progress:
            if time.monotonic() > saved + 1 or len(losses) == steps:
                saved = time.monotonic()
                job.advance(done=len(losses), losses=_smoothed(losses, steps))


def _smoothed(losses: list[float], steps: int) -> list[float]:
    width = math.ceil(steps / CURVE_POINTS)
    return [float(np.mean(losses[n : n + width])) for n in range(0, len(losses), width)]


def _register(
    job: TrainingRun, base: ModelVersion, dataset: Dataset, left_out: Omissions, folder: Path
) -> None:
    name = f"{base.title.partition('+')[0]}+{job.method}-{job.pk}"
    recipe = {"method": job.method, "settings": job.settings, "counts": job.counts}
    languages = "" if job.method == Method.PARALLEL else base.languages
    files.write_card(folder, name, base, languages, recipe)
    copy = folders.copy(folder, settings.MODEL_COPIES)
    prefixes = Settings(query_prefix=base.query_prefix, passage_prefix=base.passage_prefix)
    version = ModelVersion(**asdict(inspection.probe(Origin.TRAINED, name, copy, prefixes)))
    report = assessment.report(
        job.method, dataset, encoder_cache.encoder(base), encoder_cache.encoder(version)
    )
    report["left_out"] = left_out.as_json() + report.get("left_out", [])
    origin = {"base": base.pk, "base_name": base.name, "base_revision": base.revision}
    version.training = origin | recipe | {"verdict": report["verdict"]}
    with writing(job.workspace_id):
        version.save()
        hashes, queries = sorted(dataset.text_hashes), sorted(dataset.queries)
        TrainedOn.objects.create(version=version, text_hashes=hashes, queries=queries)
        job.advance(report=report, deployment=lifecycle.add(job.workspace, version))
        job.move(State.DONE, [State.RUNNING])
