"""Turns the name of a model into a ModelVersion that has been probed and pinned."""

import os
import re
import shutil
from dataclasses import asdict
from pathlib import Path

from django.conf import settings

from core.database import locked_transaction
from search.encoders import catalogue, folders, hosted, hub, inspection
from search.encoders.spec import ModelError, ModelSpec, Origin, Settings
from search.models import ModelVersion
from search.registry import encoder_cache

DEFAULT_SETTINGS = Settings()
HUB_NAME = re.compile(r"([\w.-]{1,96}/)?[\w.-]{1,96}", re.ASCII)
# Azure puts the model's name into the address, so it must not be able to climb out of it.
HOSTED_NAME = re.compile(r"[a-z0-9]{2,}:(?!.*\.\.)\w[\w.:/@-]*", re.ASCII)
OPEN_LICENCE = re.compile(r"apache-2\.0|mit|isc|unlicense|cc0-1\.0|bsd.*|cc-by(-sa)?-[\d.]+")


def default_name() -> str:
    """Returns the name of the model that workspaces start with."""
    return catalogue.full_name(settings.FIRST_MODEL) or catalogue.STANDARD


def offered() -> list[catalogue.Entry]:
    """Returns the catalogue, and what the operator has added to it."""
    entries = list(catalogue.LOCAL)
    for provider in settings.PROVIDERS.values():
        for model in catalogue.prices(provider.kind):
            summary = f"Hosted. ${provider.price(model):g} for a million tokens."
            entries.append(catalogue.Entry(f"{provider.name}:{model}", summary))
    for folder in sorted(filter(folders.is_model, settings.MODEL_FOLDERS.glob("*"))):
        entries.append(catalogue.Entry(folder.name, "A folder on this server."))
    return entries


def pinned(name: str) -> ModelVersion:
    """Returns the version that a name has already, or else registers one."""
    origin, name = resolve(name, any_folder=True)
    if version := ModelVersion.objects.filter(provider=origin, name=name, chosen={}).last():
        return version
    with encoder_cache.attempt(name):
        return register(name, any_folder=True)


def register(
    name: str, choices: Settings = DEFAULT_SETTINGS, any_folder: bool = False
) -> ModelVersion:
    """Probes a model and returns its version.

    `any_folder` is for the operator, who alone may name a folder outside MODEL_FOLDERS.
    """
    origin, name = resolve(name, any_folder)
    chosen = {setting: value for setting, value in asdict(choices).items() if value is not None}
    known = ModelVersion.objects.filter(provider=origin, name=name, chosen=chosen)
    if origin is Origin.HUB and (version := known.last()):
        return version
    spec = _probe(origin, name, choices)
    with locked_transaction("versions"):
        prefixes = {"query_prefix": spec.query_prefix, "passage_prefix": spec.passage_prefix}
        for version in known.filter(**prefixes).exclude(fingerprint=""):
            if hosted.is_same(version.fingerprint, spec.fingerprint):
                return version
        return ModelVersion.objects.get_or_create(**asdict(spec), chosen=chosen)[0]


def licence_doubt(version: ModelVersion) -> str:
    """Returns what a person must confirm about a licence, if anything.

    A hosted model needs nothing, since the operator has agreed to the provider's terms.
    """
    if version.is_hosted or OPEN_LICENCE.fullmatch(version.licence):
        return ""
    if not version.licence:
        return f"{version.title} states no licence."
    if "-nc" in version.licence:
        return f"The licence of {version.title}, {version.licence}, forbids commercial use."
    return f"The licence of {version.title}, {version.licence}, may limit its use."


def resolve(name: str, any_folder: bool) -> tuple[Origin, str]:
    """Returns where a model comes from, and its full name there."""
    name = catalogue.without_address(name)
    if HOSTED_NAME.fullmatch(name):
        return Origin.HOSTED, name
    folder = Path(os.path.normpath(settings.MODEL_FOLDERS / name))
    offered = settings.MODEL_FOLDERS in folder.parents
    if Path(name).is_absolute() or not offered or os.path.isdir(folder):  # noqa: PTH112
        if offered or any_folder:
            return Origin.FOLDER, str(folder)
        raise ModelError(
            "Only the site's operator can add a folder from elsewhere on the server. Ask them to "
            "put it among the model folders (EMBEDSITE_MODEL_FOLDERS)."
        )
    name = catalogue.full_name(name)
    if not HUB_NAME.fullmatch(name):
        raise ModelError(
            "Write publisher/model, provider:model or the name of a folder, or paste the address "
            "of a model's page on huggingface.co."
        )
    return Origin.HUB, name


def _probe(origin: Origin, name: str, choices: Settings) -> ModelSpec:
    if origin is Origin.HOSTED:
        return hosted.probe(name, encoder_cache.provider(name), choices)
    if origin is Origin.HUB:
        return inspection.probe(origin, name, hub.snapshot(name), choices)
    copy = folders.copy(Path(name), settings.MODEL_COPIES)
    try:
        return inspection.probe(origin, name, copy, choices)
    except ModelError:
        if not ModelVersion.objects.filter(revision=copy.name).exists():
            shutil.rmtree(copy, ignore_errors=True)
        raise
