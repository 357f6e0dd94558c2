"""Measures a model before and after its training, on the held-out part alone."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.arrays import Vectors
from evaluation import metrics
from evaluation.omissions import Omissions, Subject
from search.encoders.encoder import Encoder, unit
from training.models import TrainingRun
from training.trainer.config import Group
from training.training_data import Dataset

Method = TrainingRun.Method
Scores = list[float]
NEIGHBOURS = 10
MOST_EXAMPLES = 500
# Narrower vectors may lose this share of a score before they count as worse.
ALLOWED_LOSS = 0.03
MAP = "Mean average precision"


def passages(encoder: Encoder, texts: Sequence[str]) -> Vectors:
    """Returns one unit vector for each text. A text that the model cannot read gets zeros."""
    nothing = np.zeros(encoder.spec.dimension, np.float32)
    return np.array(
        [
            nothing if isinstance(each, str) else unit(each.vectors.sum(axis=0))
            for each in encoder.passages(texts)
        ]
    )


def report(method: str, dataset: Dataset, before: Encoder, after: Encoder) -> dict[str, Any]:
    """Returns the scores before and after training. The first test gives the verdict."""
    allowed = ALLOWED_LOSS if method == Method.AUTOENCODER else 0
    tests, left_out = [], Omissions()
    both = zip(_tests(method, dataset, before), _tests(method, dataset, after), strict=True)
    for (name, measure, old), (_, _, new) in both:
        if old:
            tests.append(_compared(name, measure, old, new, allowed))
        else:
            left_out.add(Subject.TESTS, "no_searches", 1, f"“{name}” had nothing to test with")
    if method != Method.JUDGMENTS:
        left_out.add(
            Subject.RECORDS,
            "not_searched",
            _unused_examples(dataset.held_groups) + _unused_examples(dataset.untrained_groups),
            "held out and ranked, but not used as a search: a test takes about "
            f"{MOST_EXAMPLES} of those, from groups with two texts or more",
        )
    result = {"tests": tests, "left_out": left_out.as_json()}
    if method != Method.AUTOENCODER:
        return result | {"verdict": tests[0]["verdict"]}
    wide, narrow = (_neighbours(passages(each, dataset.held_texts)) for each in [before, after])
    kept = float(np.mean([np.isin(a, b).mean() for a, b in zip(wide, narrow, strict=True)]))
    is_worse = tests[0]["verdict"] == "worse" if tests else kept < 0.5
    return result | {"verdict": "worse" if is_worse else "smaller", "neighbours_kept": kept}


def _examples(groups: list[Group]) -> list[tuple[Group, str]]:
    """Returns the texts that are used as searches for the others of their group."""
    each = max(1, MOST_EXAMPLES // max(len(groups), 1))
    return [
        (group, text) for group in groups if len(group.texts) > 1 for text in group.texts[:each]
    ]


def _unused_examples(groups: list[Group]) -> int:
    return sum(len(group.texts) for group in groups) - len(_examples(groups))


def _tests(method: str, dataset: Dataset, encoder: Encoder) -> Iterator[tuple[str, str, Scores]]:
    """Yields each test's name, its measure, and the score of each of its searches."""
    if method == Method.PARALLEL:
        known, new = zip(*dataset.held_pairs, strict=True)
        cosines = np.array([encoder.query(text) for text in known]) @ passages(encoder, new).T
        is_first = cosines.argmax(axis=1) == np.arange(len(known))
        yield "Translations", "Ranked first", is_first.astype(float).tolist()
        return
    groups = dataset.held_groups + dataset.untrained_groups
    pool = sorted(
        {*dataset.held_texts, *(t for group in groups for t in group.texts + group.unlike)}
    )
    vectors, places = passages(encoder, pool), {text: n for n, text in enumerate(pool)}

    def right(group: Group) -> NDArray[np.bool_]:
        return np.isin(np.arange(len(pool)), [places[text] for text in group.texts])

    def by_name(some: list[Group]) -> Scores:
        return [
            _average_precision(vectors @ encoder.query(group.query), right(group)) for group in some
        ]

    def by_example(some: list[Group]) -> Scores:
        scores = []
        for group, text in _examples(some):
            others = np.arange(len(pool)) != places[text]
            cosines = vectors @ vectors[places[text]]
            scores.append(_average_precision(cosines[others], right(group)[others]))
        return scores

    if method == Method.JUDGMENTS:
        yield "Searches that were held out", MAP, by_name(groups)
        return
    names, examples = by_name(dataset.held_groups), by_example(dataset.held_groups)
    yield "All held-out searches", MAP, names + examples
    yield "Category names as searches", MAP, names
    yield "Records as searches", MAP, examples
    untrained = dataset.untrained_groups
    yield "Categories left out of training", MAP, by_name(untrained) + by_example(untrained)


def _average_precision(cosines: Vectors, right: NDArray[np.bool_]) -> float:
    """Returns the mean precision at the ranks of the right answers."""
    ranks = np.flatnonzero(right[np.argsort(-cosines, kind="stable")]) + 1
    return float((np.arange(1, len(ranks) + 1) / ranks).mean())


def _neighbours(vectors: Vectors) -> Any:
    cosines = vectors @ vectors.T - 2 * np.eye(len(vectors))
    return np.argsort(-cosines, axis=1)[:, :NEIGHBOURS]


def _compared(name: str, measure: str, before: Scores, after: Scores, allowed: float) -> Any:
    lenient = metrics.difference(after, [score * (1 - allowed) for score in before])
    change = metrics.difference(after, before)
    verdict = metrics.verdict(change, len(before))
    return {
        "name": name,
        "measure": measure,
        "searches": len(before),
        "before": float(np.mean(before)),
        "after": float(np.mean(after)),
        "change": change._asdict(),
        "verdict": "unclear" if verdict == "worse" and lenient.high >= 0 else verdict,
    }
