"""Describes a local model by running it, and refuses one that would give meaningless vectors."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from search.encoders import catalogue, stock
from search.encoders.spec import ModelError, ModelSpec, Origin, Settings

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer

# Attention's cost grows with the square of the length, and one vector says little about a book.
MAX_TOKENS = 1024


@lru_cache
def probe(origin: Origin, name: str, folder: Path, settings: Settings) -> ModelSpec:
    """Describes the model in `folder`, which is named for its revision."""
    if settings.dimensions:
        raise ModelError("Only a hosted model can be asked for fewer dimensions.")
    model = stock.load(folder, settings.pooling)
    pooling, card = stock.pooling_mode(model), _card(folder)
    _check_weights(stock.base_model(model), pooling)
    limit, dimension = _measure(model)
    query_prefix, passage_prefix = settings.prefixes(*catalogue.prefixes(name) or _prompts(model))
    return ModelSpec(
        provider=origin.value,
        name=name,
        revision=folder.name,
        dimension=dimension,
        token_limit=limit,
        pooling=pooling,
        query_prefix=query_prefix,
        passage_prefix=passage_prefix,
        licence=_as_words(card.get("license"))[:255],
        languages=_as_words(card.get("language")),
    )


def _check_weights(inner: Any, pooling: str) -> None:
    """Refuses a checkpoint that lacks weights, which transformers would fill at random."""
    _, report = type(inner).from_pretrained(
        inner.name_or_path, config=inner.config, output_loading_info=True, **stock.LOAD_OPTIONS
    )
    missing = sorted(report["missing_keys"])
    if layers := [name for name in missing if not name.startswith("pooler.")]:
        raise ModelError(
            f"The model's files lack {len(layers)} of its weights, such as {layers[0]}. "
            "They would be random, and so would the search results."
        )
    if missing and pooling == stock.POOLER:
        raise ModelError(
            "The model's files have no weights for its pooler, so they would be random. "
            "Choose mean or CLS pooling."
        )


def _measure(model: "SentenceTransformer") -> tuple[int, int]:
    """Runs the model, and returns its token limit and dimension."""
    if not getattr(model.tokenizer, "is_fast", False) or len(model.tokenizer) < 20:
        raise ModelError("The model's tokenizer is missing. Save it in the same folder.")
    stated = min(model.max_seq_length or MAX_TOKENS, MAX_TOKENS)
    for limit in [stated, stated - 2]:  # RoBERTa has two positions that no token can take.
        model.max_seq_length = limit
        with suppress(IndexError, KeyError, RuntimeError, ValueError):
            return limit, model.encode(["a " * limit, "short"]).shape[1]
    raise ModelError("This model loads, but it does not turn a batch of texts into vectors.")


def _prompts(model: "SentenceTransformer") -> tuple[str, str]:
    prompts = model.prompts
    default = prompts.get(model.default_prompt_name or "") or ""
    passage = prompts.get("document") or prompts.get("passage")
    return prompts.get("query") or default, passage or default


def _card(folder: Path) -> dict[str, Any]:
    from huggingface_hub import metadata_load

    with suppress(Exception):  # With no card that can be read, the licence is unknown.
        return metadata_load(folder / "README.md") or {}
    return {}


def _as_words(value: object) -> str:
    return " ".join(map(str, value)) if isinstance(value, list) else str(value or "")
