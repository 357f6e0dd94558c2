import json
import sys
from pathlib import Path

from jobs import processes
from training.trainer.lesson import Group, Lesson


def main(folder: Path) -> None:
    processes.become_child()
    import torch
    import transformers

    from search.encoders import stock
    from training.trainer import methods, reduction

    given = json.loads((folder / "lesson.json").read_text())
    lesson = Lesson(**given | {"groups": [Group(**group) for group in given["groups"]]})
    transformers.set_seed(lesson.seed)
    model = stock.load(Path(lesson.base), lesson.pooling)
    model.to("cuda" if torch.cuda.is_available() else "cpu")
    # Attention's cost grows with the square of the length, and a text's opening teaches enough.
    model.max_seq_length = min(lesson.token_limit, 128)
    if lesson.method == "autoencoder":
        reduction.train(model, lesson, folder / "vectors.npy")
    else:
        methods.ALL[lesson.method](model, lesson)
    model.max_seq_length = lesson.token_limit
    model.prompts = {"query": lesson.query_prefix, "document": lesson.passage_prefix}
    model.save(str(folder / "model"), create_model_card=False)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
