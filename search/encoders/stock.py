"""Loads a model with sentence-transformers: the reference that faster paths must agree with."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from search.encoders.spec import ModelError

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer

POOLER = "pooler"
POOLINGS = ["mean", "cls", POOLER]
NEEDS_REMOTE_CODE = "This model needs code of its own, and Embedsite never runs a model's code."
LOAD_OPTIONS: dict[str, Any] = {
    "use_safetensors": True,
    "dtype": "float32",
    # None selects torch's own code, whatever kernel the model's config asks for.
    "attn_implementation": None,
    "experts_implementation": None,
}


def load(folder: Path, pooling: str | None = None) -> "SentenceTransformer":
    """Loads a model on the CPU. Another `pooling` replaces every layer after its encoder."""
    from sentence_transformers import SentenceTransformer

    silence_transformers()
    try:
        _check_files(folder)
        model = SentenceTransformer(
            str(folder), device="cpu", local_files_only=True, model_kwargs=dict(LOAD_OPTIONS)
        )
        if pooling and pooling != pooling_mode(model):
            model = SentenceTransformer(modules=_with_pooling(model, pooling), device="cpu")
    except ModelError:
        raise
    except Exception as error:
        if "trust_remote_code" in str(error):
            raise ModelError(NEEDS_REMOTE_CODE) from error
        reason = str(error).strip().partition("\n")[0].replace(str(folder), "its folder")
        raise ModelError(f"The model's files could not be loaded: {reason}") from error
    return model.eval()


def silence_transformers() -> None:
    from transformers.utils import logging

    logging.disable_progress_bar()
    logging.set_verbosity_error()


def pooling_mode(model: "SentenceTransformer") -> str:
    modes = [str(module.pooling_mode) for module in model if hasattr(module, "pooling_mode")]
    return ", ".join(modes) or POOLER


def base_model(model: "SentenceTransformer") -> Any:
    """Returns the Hugging Face model inside."""
    return model[0].auto_model


def _check_files(folder: Path) -> None:
    if not any(folder.rglob("model*.safetensors")):
        raise ModelError(
            "This model has no weights in safetensors format. Other formats can run code as they "
            "load, so Embedsite does not open them. Save it again with `save_pretrained`."
        )
    listing = folder / "modules.json"
    modules = json.loads(listing.read_bytes()) if listing.exists() else []
    for module in modules:
        inside = (folder / module["path"]).resolve().is_relative_to(folder.resolve())
        if not inside or not module["type"].startswith("sentence_transformers."):
            raise ModelError(NEEDS_REMOTE_CODE)
    if modules and not modules[0]["type"].endswith(".Transformer"):
        raise ModelError("Embedsite runs only models that start with a transformer.")


def _with_pooling(model: "SentenceTransformer", pooling: str) -> list[Any]:
    from sentence_transformers.base.modules import Transformer
    from sentence_transformers.sentence_transformer.modules import Pooling

    inner = base_model(model)
    if pooling != POOLER:
        return [model[0], Pooling(inner.config.hidden_size, pooling)]
    if getattr(inner, "pooler", None) is None:
        raise ModelError("This kind of model has no pooler. Choose mean or CLS pooling.")
    pooled = Transformer(
        inner.name_or_path,
        model_kwargs=dict(LOAD_OPTIONS),
        max_seq_length=model.max_seq_length,
        modality_config={"text": {"method": "forward", "method_output_name": "pooler_output"}},
        module_output_name="sentence_embedding",
    )
    return [pooled]
