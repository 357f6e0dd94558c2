"""Trains the model that a folder describes, and saves it in that folder."""

import json
import logging
import sys
from pathlib import Path

from jobs import processes
from search.encoders import devices, stock
from training.trainer.config import Group, TrainingConfig

logger = logging.getLogger(__name__)

# Attention's cost grows with the square of the length, and a text's opening teaches enough.
TRAINING_TOKENS = 128


def train(folder: Path) -> None:
    """Trains on the GPU if there is one. If that fails, it tells the parent and saves nothing."""
    device = devices.preferred()
    try:
        _train_on(device, folder)
    except Exception as error:
        if device == devices.CPU:
            raise
        logger.warning("The GPU cannot train, so the CPU will (%s).", type(error).__name__)
        processes.report(gpu_failed=True)


def _train_on(device: str, folder: Path) -> None:
    import transformers

    from training.trainer import methods, reduction

    given = json.loads((folder / "training.json").read_bytes())
    config = TrainingConfig(**given | {"groups": [Group(**group) for group in given["groups"]]})
    transformers.set_seed(config.seed)
    model = stock.load(Path(config.base), config.pooling).to(device)
    model.max_seq_length = min(config.token_limit, TRAINING_TOKENS)
    if config.method == "autoencoder":
        reduction.train(model, config, folder / "vectors.npy")
    else:
        methods.ALL[config.method](model, config)
    model.max_seq_length = config.token_limit
    model.prompts = {"query": config.query_prefix, "document": config.passage_prefix}
    model.save(str(folder / "model"), create_model_card=False)


if __name__ == "__main__":
    processes.become_child()
    train(Path(sys.argv[1]))
