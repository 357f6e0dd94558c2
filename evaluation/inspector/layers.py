"""Reads token vectors from inside a model, which the fast runtime does not expose."""

from functools import lru_cache
from typing import Any

import numpy as np
from django.conf import settings

from core.arrays import Vectors
from search.encoders import loader, stock
from search.encoders.encoder import unit
from search.encoders.spec import ModelSpec


def table(spec: ModelSpec) -> Vectors:
    """Returns each token's input embedding, which is the same in any sentence."""
    weights: Vectors = _model(spec).get_input_embeddings().weight.detach().numpy()
    return weights


def context_free(spec: ModelSpec, ids: list[int]) -> Vectors:
    """Returns the tokens' input embeddings, at unit length."""
    return scaled(table(spec)[ids])


def contextual(spec: ModelSpec, ids: list[int]) -> Vectors:
    """Returns the model's output for each token, at unit length."""
    import torch

    with torch.inference_mode():
        return unit(_model(spec)(input_ids=torch.tensor([ids]))[0][0].numpy())


def scaled(vectors: Vectors) -> Vectors:
    """Scales vectors to unit length. A padding token's may be all zeros, and stays so."""
    lengths: Vectors = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return (vectors / np.maximum(lengths, 1e-9)).astype(np.float32, copy=False)


@lru_cache(maxsize=2)
def _model(spec: ModelSpec) -> Any:
    return stock.base_model(loader.stock_model(spec, settings.MODEL_COPIES))
