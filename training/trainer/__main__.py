"""Trains the model that a folder describes, and saves it in that folder."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from jobs import processes
from search.encoders import devices, stock
from training.trainer.config import Group, TrainingConfig

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer

# Attention's cost grows with the square of the length, and a text's opening teaches enough.
TRAINING_TOKENS = 128


def train(folder: Path) -> None:
    """Trains on the GPU if there is one, and starts again on the CPU if that fails."""
    import transformers

    from training.trainer import methods, reduction

    given = json.loads((folder / "training.json").read_bytes())
    config = TrainingConfig(**given | {"groups": [Group(**group) for group in given["groups"]]})

    def load(device: str) -> "SentenceTransformer":
        transformers.set_seed(config.seed)
        return stock.load(Path(config.base), config.pooling).to(device)

    def fit_and_save(model: "SentenceTransformer") -> None:
        model.max_seq_length = min(config.token_limit, TRAINING_TOKENS)
        if config.method == "autoencoder":
            reduction.train(model, config, folder / "vectors.npy")
        else:
            methods.ALL[config.method](model, config)
        model.max_seq_length = config.token_limit
        model.prompts = {"query": config.query_prefix, "document": config.passage_prefix}
        model.save(str(folder / "model"), create_model_card=False)

    devices.CpuFallback(load).run(fit_and_save)


if __name__ == "__main__":
    processes.become_child()
    train(Path(sys.argv[1]))
