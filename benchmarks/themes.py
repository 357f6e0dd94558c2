"""Themes against labelled reviews and tickets, and beside BERTopic; growth; labels to read."""

import os
import random
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from benchmarks import datasets, harness

if TYPE_CHECKING:
    from workspaces.models import Workspace

STEPS = ["reviews", "tickets", "bertopic", "growth", "labels"]


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--steps", nargs="+", default=STEPS)
    arguments = parser.parse_args()
    harness.start(arguments.keep)
    for step in arguments.steps:
        globals()[step](arguments.data)


def reviews(data: Path) -> None:
    """Scores the best theme of either level for each query. Those set aside do not count."""
    from insights.trends.subjects import Breakdown

    for name, read in {"fabsa": datasets.fabsa, "oats": datasets.oats_hotels}.items():
        texts, queries = read(data)
        workspace = harness.workspace(f"{name}-all-MiniLM-L6-v2", [{"text": t} for t in texts])
        _find(workspace)
        breakdown = Breakdown.for_workspace(workspace)
        themes, every = breakdown.themes() + breakdown.themes(broad=True), breakdown.facts.records
        members = np.array([np.isin(every, t.facts.records) for t in themes if not t.is_set_aside])
        print(f"{name}: {len(themes)} themes", end="")
        for kind in ["complaint", "praise"]:
            truths = [query.relevant for query in queries if query.kind == kind]
            best = [max(2 * (members & t).sum(1) / (members.sum(1) + t.sum())) for t in truths]
            print(f"; best theme's F1 for {kind} {np.mean(best):.3f}", end="")
        print()


def tickets(data: Path) -> None:
    """Compares each record's largest fine theme with its label. Those in none count as one more."""
    from insights.trends.subjects import Breakdown

    clinc = datasets.clinc(data, "val") + datasets.clinc(data, "test")
    for name, rows in {"banking77-minilm": datasets.banking77(data), "clinc": clinc}.items():
        workspace = harness.workspace(name, [{"text": text} for text, _ in rows])
        _find(workspace)
        breakdown, found = Breakdown.for_workspace(workspace), np.zeros(len(rows), int)
        for theme in reversed(breakdown.themes()):
            found[np.isin(breakdown.facts.records, theme.facts.records)] = theme.group.pk
        report = workspace.runs.filter(kind="themes").latest("id").report
        print(name, _agreement(rows, found.tolist()), "map:", report)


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
    from feedback import sample
    from insights.trends.subjects import Breakdown

    sample.fill_once()
    sets = {
        "fabsa-all-MiniLM-L6-v2": datasets.fabsa(data)[0],
        "oats-all-MiniLM-L6-v2": datasets.oats_hotels(data)[0],
        "cfpb": [text for text, _ in datasets.cfpb(data)],
        sample.NAME: [],
    }
    for name, texts in sets.items():
        _find(workspace := harness.workspace(name, [{"text": text} for text in texts]))
        breakdown, by_tone = Breakdown.for_workspace(workspace), defaultdict(list)
        for each in breakdown.themes():
            theme = breakdown.tree.themes[each.group.pk]
            by_tone["aside" if theme.aside else theme.tone].append(f"{theme} ({each.size})")
        for tone, found in by_tone.items():
            print(f"{name}, {tone}: {' | '.join(found)}")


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
