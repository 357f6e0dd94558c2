"""Tracked topics after 30 simulated marks each, and suggested categories."""

from pathlib import Path

import numpy as np

from benchmarks import datasets, harness

MARKS = 30


def main() -> None:
    arguments = harness.parser(__doc__).parse_args()
    harness.start(arguments.keep)
    data = arguments.data
    suggestions(data)
    topics("banking77-minilm", datasets.banking77(data), 1)
    topics("clinc", datasets.clinc(data, "val") + datasets.clinc(data, "test"), 5)


def topics(name: str, rows: datasets.Labelled, every: int) -> None:
    from insights.topics import learner, tagger
    from search.registry import deployments

    workspace = harness.workspace(name, [{"text": text} for text, _ in rows])
    workspace.topics.all().delete()
    deployment, ids = deployments.ensure(workspace), workspace.feedback.order_by("id")
    label_of = {pk: row[1] for pk, row in zip(ids.values_list("id", flat=True), rows, strict=True)}
    for query, label in datasets.topic_queries(rows)[::every]:
        topic = workspace.topics.create(name=label, query=query)
        for _ in range(MARKS):
            [record] = learner.questions(topic, deployment, 1)
            learner.mark(topic, record, label_of[record.pk] == label)
    harness.analyse(workspace, "topics")
    scores, is_covered, errors = [], [], []
    for topic in workspace.topics.all():
        truth, tally = {pk for pk in label_of if label_of[pk] == topic.name}, tagger.tally(topic)
        tagged = set(topic.tags.filter(likelihood__gte=0.5).values_list("feedback", flat=True))
        scores.append(2 * len(truth & tagged) / (len(truth) + len(tagged)))
        is_covered.append(tally.low <= len(truth) <= tally.high)
        errors.append(abs(tally.count / len(truth) - 1))
    print(
        f"{name}: mean F1 {np.mean(scores):.3f} over {len(scores)} topics; the range holds the",
        f"count for {np.mean(is_covered):.0%}; the count's median error is {np.median(errors):.0%}",
    )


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
