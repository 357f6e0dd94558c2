"""Token vectors from inside a model, which the fast path does not give."""

from functools import lru_cache
from typing import Any

import numpy as np
from django.conf import settings

from core.arrays import Vectors
from search.encoders import loader, stock
from search.encoders.encoder import unit
from search.encoders.spec import ModelSpec


def table(spec: ModelSpec) -> Vectors:
    """Each token's input embedding, which is the same in any sentence."""
    weights: Vectors = _model(spec).get_input_embeddings().weight.detach().numpy()
    return weights


def context_free(spec: ModelSpec, ids: list[int]) -> Vectors:
    return scaled(table(spec)[ids])


def contextual(spec: ModelSpec, ids: list[int]) -> Vectors:
    import torch

    with torch.inference_mode():
        return unit(_model(spec)(input_ids=torch.tensor([ids]))[0][0].numpy())


def scaled(vectors: Vectors) -> Vectors:
    """To unit length, except that a padding token's vector may be all zeros."""
    lengths: Vectors = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return (vectors / np.maximum(lengths, 1e-9)).astype(np.float32, copy=False)


@lru_cache(maxsize=2)
def _model(spec: ModelSpec) -> Any:
    return stock.encoder_of(loader.stock_model(spec, settings.MODEL_COPIES))
