"""Themes on BANKING77 beside BERTopic on the same vectors; growth with size; labels to read."""

import os
import random
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from benchmarks import datasets, harness

if TYPE_CHECKING:
    from workspaces.models import Workspace


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--steps", nargs="+", default=["quality", "bertopic", "growth", "labels"])
    arguments = parser.parse_args()
    harness.start(arguments.keep)
    for step in arguments.steps:
        globals()[step](arguments.data)


def quality(data: Path) -> None:
    clinc = datasets.clinc(data, "val") + datasets.clinc(data, "test")
    for name, rows in {"banking77-minilm": datasets.banking77(data), "clinc": clinc}.items():
        workspace = harness.workspace(name, [{"text": text} for text, _ in rows])
        _find(workspace)
        found = workspace.feedback.order_by("id").values_list("placement__theme", flat=True)
        report = workspace.runs.filter(kind="themes").latest("id").report
        print(name, _agreement(rows, [theme or 0 for theme in found]), "map:", report)


def bertopic(data: Path) -> None:
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    from bertopic import BERTopic

    from search.index import stored_vectors
    from search.registry import deployments

    rows = datasets.banking77(data)
    texts = [text for text, _ in rows]
    workspace = harness.workspace("banking77-minilm", [{"text": text} for text in texts])
    deployment = deployments.ensure(workspace)
    vectors = np.array(
        stored_vectors.record_vectors(deployment, stored_vectors.every_record(deployment))[1]
    )
    for turn in ["first run", "second run, already compiled"]:
        ours, model = harness.seconds(partial(_find, workspace)), BERTopic()
        theirs = harness.seconds(partial(model.fit, texts, vectors))
        print(f"{turn}: Embedsite {ours:.1f} s, BERTopic {theirs:.1f} s: {theirs / ours:.1f}×")
    topics = model.reduce_outliers(texts, model.topics_, strategy="embeddings", embeddings=vectors)
    print("BERTopic, outliers reassigned:", _agreement(rows, topics))


def growth(data: Path) -> None:
    """Times themes as a workspace grows. Each record joins a bank message to a request."""
    banking, requests = datasets.banking77(data), datasets.clinc(data, "train")
    choose = random.Random(0).choice
    records = [{"text": f"{choose(banking)[0]} {choose(requests)[0]}"} for _ in range(100_000)]
    spaces = [harness.workspace(f"joined-{size}", records[:size]) for size in [10_000, 100_000]]
    small, large = harness.median_seconds(*(partial(_find, space) for space in spaces))
    print(f"10,000 records {small:.1f} s, 100,000 {large:.1f} s: {large / small:.1f}×")


def labels(data: Path) -> None:
    from insights.trends.subjects import Breakdown

    sets = {"cfpb": [text for text, _ in datasets.cfpb(data)], "play": datasets.play(data)}
    for name, texts in sets.items():
        records = [{"text": text} for text in texts]
        _find(workspace := harness.workspace(f"{name}-as-chosen", records, model=""))
        for broad in [True, False]:
            print(
                name,
                [
                    f"{each.group} ({each.size})"
                    for each in Breakdown.for_workspace(workspace).themes(broad)
                ],
            )


def _find(workspace: "Workspace") -> None:
    """The whole job from nothing: reading, grouping, labels, the map and storing."""
    workspace.placements.all().delete()
    workspace.themes.all().delete()
    harness.analyse(workspace, "themes")


def _agreement(rows: datasets.Labelled, found: list[Any]) -> str:
    from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

    truth = [label for _, label in rows]
    nmi, ari = normalized_mutual_info_score(truth, found), adjusted_rand_score(truth, found)
    return f"{len(set(found))} themes, NMI {nmi:.3f}, ARI {ari:.3f}"


if __name__ == "__main__":
    main()
