"""Topics after 30 simulated marks, their counts after 100 checks, and suggested categories."""

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from benchmarks import datasets, harness
from benchmarks.datasets import ReviewQuery

if TYPE_CHECKING:
    from insights.models import Topic

MARKS, ANSWERS = 30, 100
SETS = ["fabsa", "oats", "banking77", "clinc", "suggestions"]


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--checks", type=int, default=3, help="how often to check each count")
    arguments = parser.parse_args()
    harness.start(arguments.keep)
    data, model = arguments.data, harness.MINILM.rpartition("/")[2]
    for name in arguments.only:
        if name == "suggestions":
            suggestions(data)
        elif name == "banking77":
            topics("banking77-minilm", *_labelled(datasets.banking77(data), 1), arguments.checks)
        elif name == "clinc":
            rows = datasets.clinc(data, "val") + datasets.clinc(data, "test")
            topics(name, *_labelled(rows, 5), arguments.checks)
        else:
            read = datasets.fabsa if name == "fabsa" else datasets.oats_hotels
            topics(f"{name}-{model}", *read(data), arguments.checks)


def topics(name: str, texts: list[str], queries: list[ReviewQuery], repeats: int) -> None:
    from insights.topics import learner
    from search.registry import deployments

    workspace = harness.workspace(name, [{"text": text} for text in texts])
    workspace.topics.all().delete()
    deployment = deployments.ensure(workspace)
    pks = np.array(workspace.feedback.order_by("id").values_list("id", flat=True))
    scores = defaultdict(list)
    checked: dict[str, list[tuple[float, bool, float]]] = defaultdict(list)
    for query in queries:
        truth = set(pks[query.relevant].tolist())
        topic = workspace.topics.create(name=query.kind, query=query.text)
        checked["untaught"] += [_check(topic, truth) for _ in range(repeats)]
        for _ in range(MARKS):
            [question] = learner.questions(topic, deployment, 1)
            learner.mark(topic, question.record, question.record.pk in truth)
        harness.analyse(workspace, "topics")
        tagged = set(topic.tags.filter(likelihood__gte=0.5).values_list("feedback", flat=True))
        scores[query.kind].append(2 * len(truth & tagged) / (len(truth) + len(tagged)))
        checked["taught"] += [_check(topic, truth) for _ in range(repeats)]
        topic.delete()
    means = {kind: float(np.mean(own)) for kind, own in scores.items()}
    kinds = ", ".join(f"{kind} {mean:.3f}" for kind, mean in means.items())
    print(f"{name}, {len(queries)} topics: F1 {np.mean(list(means.values())):.3f} ({kinds})")
    for state, rows in checked.items():
        if rows:
            errors, is_held, margins = np.array(rows).T
            print(
                f"  {len(rows)} checks, {state}: median error {np.median(errors):.1%};",
                f"{is_held.mean():.0%} of intervals hold the truth, at ±{np.median(margins):.0%}",
            )


def _check(topic: "Topic", truth: set[int]) -> tuple[float, bool, float]:
    """Returns a check's error, whether its interval holds, and its margin. It leaves no marks."""
    from insights.topics import checks

    taught = list(topic.marks.values_list("id", flat=True))
    checks.start(topic, again=True)
    for _ in range(ANSWERS):
        if question := checks.Check(topic).question:
            checks.answer(topic, question.record, question.record.pk in truth)
    found = checks.estimate(topic)
    assert found
    topic.marks.exclude(pk__in=taught).delete()
    margin = (found.high - found.low) / 2 / len(truth)
    return abs(found.count / len(truth) - 1), found.low <= len(truth) <= found.high, margin


def _labelled(rows: datasets.Labelled, every: int) -> tuple[list[str], list[ReviewQuery]]:
    labels = np.array([label for _, label in rows])
    queries = [
        ReviewQuery("subject", query, labels == label, np.zeros(len(rows), bool))
        for query, label in datasets.topic_queries(rows)[::every]
    ]
    return [text for text, _ in rows], queries


def suggestions(data: Path) -> None:
    from insights.suggester import CONFIDENT

    known = [{"text": text, "category": label} for text, label in datasets.banking77(data)]
    test, off_topic = datasets.banking77(data, "test"), datasets.clinc(data, "oos_test")
    workspace = harness.workspace("suggesting", known + [{"text": t} for t, _ in test + off_topic])
    harness.analyse(workspace, "categories")
    found = list(workspace.suggestions.order_by("pk"))
    right = np.array([s.category == row[1] for s, row in zip(found, test, strict=False)])
    is_offered, is_wrongly = np.split(
        np.array([s.confidence >= CONFIDENT for s in found]), [len(test)]
    )
    print(
        f"Suggestions: accuracy {right.mean():.3f}; offered for {is_offered.mean():.1%}, of which",
        f"{right[is_offered].mean():.1%} right; and for {is_wrongly.mean():.1%} of off-topic texts",
    )


if __name__ == "__main__":
    main()
