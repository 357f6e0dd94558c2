"""Learns a narrower vector, as one more layer at the end of the model."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Dense, Normalize
from torch.nn import functional

from training.trainer.config import TrainingConfig
from training.trainer.loop import optimise

BATCH_SIZE = 512
LEARNING_RATE = 2e-3
# In units of the spread of unrelated scores, so that they suit any model. Because the narrow
# scores are read more softly than the wide ones, neighbours have to end up closer than they were.
WIDE_SHARPNESS, NARROW_SHARPNESS = 4.0, 1.2


def train(model: SentenceTransformer, config: TrainingConfig, path: Path) -> None:
    """Appends a linear autoencoder's encoder, trained from PCA to keep neighbours near."""
    vectors = torch.from_numpy(np.load(path)).to(model.device)
    centre = vectors.mean(dim=0)
    scale = (vectors - centre).norm(dim=1).mean()
    rest = (vectors - centre) / scale
    axes = torch.linalg.eigh(rest.T @ rest)[1][:, -config.dimensions :]
    encoder, decoder = torch.nn.Parameter(axes.clone()), torch.nn.Parameter(axes.T.clone())

    def batch() -> Any:
        some = rest[torch.randperm(len(rest))[:BATCH_SIZE]]
        codes, own = some @ encoder, 1e4 * torch.eye(len(some), device=model.device)
        wide, narrow = (functional.normalize(each) for each in [some, codes])
        spread = (cosines := wide @ wide.T).std()
        near = (WIDE_SHARPNESS * cosines / spread - own).softmax(dim=1)
        # A neighbour's neighbour counts too, which evens out the noise in single texts.
        wanted = functional.normalize((near + near @ near).fill_diagonal_(0), p=1)
        found = (NARROW_SHARPNESS * narrow @ narrow.T / spread - own).log_softmax(dim=1)
        rebuilding = (codes @ decoder - some).square().sum(dim=1).mean()
        return rebuilding + functional.kl_div(found, wanted, reduction="batchmean")

    optimise([torch.optim.Adam([encoder, decoder], LEARNING_RATE)], config.steps, batch)
    weights = (encoder.detach().T / scale).contiguous()
    if not isinstance(model[-1], Normalize):
        model.append(Normalize())
    model.append(
        Dense(len(centre), len(weights), True, torch.nn.Identity(), weights, -weights @ centre)
    )
    model.append(Normalize())
