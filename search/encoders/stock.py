"""The model as sentence-transformers runs it: the reference that faster paths must agree with."""

import re
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from search.encoders import hub
from search.encoders.spec import ModelError, ModelSpec

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer

# Families that were trained with prefixes but do not declare them in their files.
KNOWN_PREFIXES = {
    r"intfloat/(multilingual-)?e5-(small|base|large)(-v2)?": ("query: ", "passage: "),
    r"BAAI/bge-(small|base|large)-en(-v1\.5)?": (
        "Represent this sentence for searching relevant passages: ",
        "",
    ),
}


def load(folder: Path) -> "SentenceTransformer":
    from sentence_transformers import SentenceTransformer
    from transformers.utils import logging

    logging.disable_progress_bar()
    logging.set_verbosity_error()
    try:
        model = SentenceTransformer(
            str(folder),
            device="cpu",
            local_files_only=True,
            model_kwargs={"use_safetensors": True, "dtype": "float32"},
        )
    except Exception as error:
        raise ModelError(f"The model's files could not be loaded: {error}") from error
    return model.eval()


@lru_cache
def probe(name: str) -> ModelSpec:
    """Describe a model by running it."""
    folder = hub.snapshot(name)
    model = load(folder)
    query_prefix, passage_prefix = _prefixes(name, model)
    modes = [str(module.pooling_mode) for module in model if hasattr(module, "pooling_mode")]
    return ModelSpec(
        name=name,
        revision=folder.name,
        dimension=model.encode(["probe"]).shape[1],
        token_limit=model.max_seq_length or 512,
        pooling=", ".join(modes),
        query_prefix=query_prefix,
        passage_prefix=passage_prefix,
        licence=_licence(folder),
    )


def _prefixes(name: str, model: "SentenceTransformer") -> tuple[str, str]:
    for pattern, prefixes in KNOWN_PREFIXES.items():
        if re.fullmatch(pattern, name, re.IGNORECASE):
            return prefixes
    prompts = model.prompts
    default = prompts.get(model.default_prompt_name or "") or ""
    passage = prompts.get("document") or prompts.get("passage")
    return prompts.get("query") or default, passage or default


def _licence(folder: Path) -> str:
    from huggingface_hub import metadata_load

    card = folder / "README.md"
    metadata = metadata_load(card) if card.exists() else None
    return str((metadata or {}).get("license", ""))
