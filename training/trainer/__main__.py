"""Trains the model that a folder describes, and saves it in that folder."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from jobs import processes
from search.encoders import devices, stock
from training.trainer.lesson import Group, Lesson

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer

# Attention's cost grows with the square of the length, and a text's opening teaches enough.
TRAINING_TOKENS = 128


def train(folder: Path) -> None:
    """Trains on the GPU if there is one, and starts again on the CPU if that fails."""
    import transformers

    from training.trainer import methods, reduction

    given = json.loads((folder / "lesson.json").read_bytes())
    lesson = Lesson(**given | {"groups": [Group(**group) for group in given["groups"]]})

    def load(device: str) -> "SentenceTransformer":
        transformers.set_seed(lesson.seed)
        return stock.load(Path(lesson.base), lesson.pooling).to(device)

    def fit_and_save(model: "SentenceTransformer") -> None:
        model.max_seq_length = min(lesson.token_limit, TRAINING_TOKENS)
        if lesson.method == "autoencoder":
            reduction.train(model, lesson, folder / "vectors.npy")
        else:
            methods.ALL[lesson.method](model, lesson)
        model.max_seq_length = lesson.token_limit
        model.prompts = {"query": lesson.query_prefix, "document": lesson.passage_prefix}
        model.save(str(folder / "model"), create_model_card=False)

    devices.CpuFallback(load).run(fit_and_save)


if __name__ == "__main__":
    processes.become_child()
    train(Path(sys.argv[1]))
