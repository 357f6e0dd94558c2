"""Gathers what a method learns from, and sets part of it aside first.

Texts that differ only in case, spacing or punctuation are one text here, so none is on both sides.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from django.db.models import QuerySet

from evaluation.cases import text_key
from evaluation.models import Judgment, TrainedOn
from feedback.models import Feedback, fingerprint
from insights.models import TopicMark
from training.models import TrainingRun
from training.trainer.config import Group

Method = TrainingRun.Method
HELD_OUT = 5  # One in so many.
LEAST_TEXTS = 5
LEAST_HELD_OUT = 10
LEAST_SEARCHES = 25
LEAST_PAIRS = 100
MOST_RECORDS = 30_000
MOST_HELD_OUT = 2_000
MOST_GROUPS = 500
MOST_CHARACTERS = 1_000


class NotEnoughData(Exception):
    """There is too little to train on. The message says how much is needed."""


@dataclass
class Dataset:
    """A run's data as groups, pairs or texts, each with a training part and a held-out part."""

    groups: list[Group] = field(default_factory=list)
    held_groups: list[Group] = field(default_factory=list)
    untrained_groups: list[Group] = field(default_factory=list)
    pairs: list[list[str]] = field(default_factory=list)
    held_pairs: list[list[str]] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    held_texts: list[str] = field(default_factory=list)
    # What no later test may use.
    text_hashes: set[str] = field(default_factory=set)
    queries: set[str] = field(default_factory=set)

    def counts(self) -> dict[str, int]:
        def size(groups: list[Group]) -> int:
            return len({text for group in groups for text in group.texts + group.unlike})

        held = len(self.held_texts) or size(self.held_groups + self.untrained_groups)
        return {
            "trained_on": len(self.pairs) + len(self.texts) + size(self.groups),
            "held_out": len(self.held_pairs) or held,
            "groups": len(self.groups),
            "groups_left_out": len(self.untrained_groups),
        }


class TextPool:
    """Keeps one spelling of each text, with the hashes of all the records that have it."""

    def __init__(self, job: TrainingRun) -> None:
        self._seed = job.settings["seed"]
        self._first: dict[str, str] = {}
        self.hashes: defaultdict[str, set[str]] = defaultdict(set)
        # What the base was trained on cannot be held out.
        self.inherited = TrainedOn.objects.filter(version=job.base_id).first()
        self._inherited_hashes = set(self.inherited.text_hashes if self.inherited else [])

    def add(self, whole: str) -> str:
        """Adds a text, and returns the spelling that stands for it."""
        text = self._first.setdefault(text_key(whole[:MOST_CHARACTERS]), whole[:MOST_CHARACTERS])
        self.hashes[text].add(fingerprint(whole))
        return text

    def note_copies(self, records: QuerySet[Feedback]) -> None:
        """Adds the hashes of these records to the texts that they repeat."""
        for whole, text_hash in records.values_list("text", "text_hash").iterator():
            if text := self.spelling(whole):
                self.hashes[text].add(text_hash)

    def shuffled(self, texts: Iterable[str]) -> list[str]:
        return sorted(set(texts), key=lambda text: fingerprint(f"{self._seed} {text}"))

    def unseen(self, texts: Iterable[str]) -> list[str]:
        """Returns the texts that the base was not trained on, shuffled."""
        every = self.shuffled(texts)
        return [text for text in every if not self.hashes[text] & self._inherited_hashes]

    def hold_out(self, texts: Iterable[str], most: int = MOST_HELD_OUT) -> list[str]:
        """Chooses a fifth of the texts for the test, and at most `most`."""
        distinct = set(texts)
        return self.unseen(distinct)[: min(len(distinct) // HELD_OUT, most)]

    def spelling(self, whole: str) -> str | None:
        """Returns the pool's spelling of a text, or None if it has not been added."""
        return self._first.get(text_key(whole[:MOST_CHARACTERS]))


def check(job: TrainingRun) -> None:
    """Raises NotEnoughData if the run could not be trained and tested."""
    _split(job, TextPool(job))


def _split(job: TrainingRun, texts: TextPool) -> Dataset:
    ways = {Method.JUDGMENTS: _judgments, Method.PARALLEL: _pairs, Method.AUTOENCODER: _unlabelled}
    return ways.get(Method(job.method), _categories)(job, texts)


def gather(job: TrainingRun) -> Dataset:
    """Returns a run's dataset, with the records and searches that later tests must not use."""
    dataset = _split(job, texts := TextPool(job))
    used = [text for group in dataset.groups for text in group.texts + group.unlike]
    used += [texts.add(text) for pair in dataset.pairs for text in pair]
    texts.note_copies(job.workspace.feedback.all())
    dataset.text_hashes = {each for text in used + dataset.texts for each in texts.hashes[text]}
    if texts.inherited:
        dataset.text_hashes.update(texts.inherited.text_hashes)
        dataset.queries.update(texts.inherited.queries)
    return dataset


def _categories(job: TrainingRun, texts: TextPool) -> Dataset:
    found = _by_category(job.workspace.feedback.all(), texts)
    if job.method == Method.CATEGORIES:
        marks = TopicMark.objects.filter(topic__workspace=job.workspace)
        found += _grouped(marks.values_list("topic__query", "is_match", "feedback__text"), texts)
    groups = [group for group in found if len(group.texts) >= LEAST_TEXTS][:MOST_GROUPS]
    names = texts.shuffled(group.query for group in groups)
    untrained = names[: min(round(job.settings["leave_out"] * len(names)), len(names) - 2)]
    each = max(2, MOST_HELD_OUT // max(len(groups), 1))
    held: set[str] = set()
    for group in groups:
        held.update(texts.hold_out(group.texts, each), texts.hold_out(group.unlike, each))
        if group.query in untrained:
            held.update(texts.unseen(group.texts)[: 5 * each])
    trained = [group for group in groups if group.query not in untrained]
    dataset = Dataset(
        groups=_only(trained, held, inside=False),
        held_groups=_only(trained, held, inside=True),
        untrained_groups=_only([group for group in groups if group.query in untrained], held, True),
    )
    if len(dataset.groups) < 2 or dataset.counts()["held_out"] < LEAST_HELD_OUT:
        usable = sum(len(group.texts) for group in groups)
        raise NotEnoughData(
            f"This needs {HELD_OUT * LEAST_HELD_OUT} different categorised texts or more, in two "
            f"or more categories that each have {LEAST_TEXTS}. "
            f"There are {usable:,}, in {len(groups)} such categories"
            + (
                ", and those that the base was trained on cannot test it."
                if texts.inherited
                else "."
            )
        )
    return dataset


def _judgments(job: TrainingRun, texts: TextPool) -> Dataset:
    """Splits marked searches. Whole searches are held out, and with them their records."""
    judged = Judgment.objects.filter(query__evaluation_set__workspace=job.workspace).order_by("id")
    rows = judged.values_list("query__text", "relevant", "feedback__text")[:MOST_RECORDS]
    groups = {text_key(group.query): group for group in _grouped(rows, texts) if group.texts}
    inherited = set(texts.inherited.queries if texts.inherited else [])
    tests = [key for key in texts.shuffled(groups) if key not in inherited][
        : len(groups) // HELD_OUT
    ]
    held = {t for key in tests for t in texts.unseen(groups[key].texts + groups[key].unlike)}
    dataset = Dataset(
        groups=_only([group for key, group in groups.items() if key not in tests], held, False),
        held_groups=_only([groups[key] for key in tests], held, True),
        queries=groups.keys() - set(tests),
    )
    if min(len(dataset.groups), len(dataset.held_groups)) < LEAST_SEARCHES // HELD_OUT:
        raise NotEnoughData(
            f"This needs {LEAST_SEARCHES} different searches or more, each with a result "
            f"of its own that is marked as relevant or named in a test file. "
            f"There are {len(groups)}."
        )
    # A few marked records would be too easy to rank, so unmarked ones are put among them.
    marked = set(texts.hashes)
    others = map(texts.add, _sample(job.workspace.feedback.all(), MOST_HELD_OUT // 2))
    dataset.held_texts = sorted(held | set(texts.unseen(set(others) - marked)))
    return dataset


def _pairs(job: TrainingRun, texts: TextPool) -> Dataset:
    pairs, seen = {}, set[str]()
    for known, new in job.pairs:
        keys = {text_key(known), text_key(new)}
        if known and new and not keys & seen:
            pairs[known] = [known, new]
            seen |= keys
    if len(pairs) < LEAST_PAIRS:
        raise NotEnoughData(
            f"This needs {LEAST_PAIRS} different pairs or more, and does best with a few thousand. "
            f"The file has {len(pairs)}."
        )
    ordered, held = (
        [pairs[known] for known in texts.shuffled(pairs)],
        min(len(pairs) // HELD_OUT, 500),
    )
    return Dataset(pairs=ordered[held:], held_pairs=ordered[:held])


def _unlabelled(job: TrainingRun, texts: TextPool) -> Dataset:
    records, least = job.workspace.feedback.all(), max(200, 2 * job.settings["dimensions"])
    every = texts.shuffled(map(texts.add, _sample(records, MOST_RECORDS // 2)))
    held = set(texts.hold_out(every))
    if len(every) < least or len(held) < 2 * LEAST_HELD_OUT:
        raise NotEnoughData(f"This needs {least} different texts or more. There are {len(every)}.")
    return Dataset(
        texts=[text for text in every if text not in held],
        held_texts=sorted(held),
        held_groups=_only(_by_category(records, texts), held, True)[:MOST_GROUPS],
    )


def _sample(records: QuerySet[Feedback], most: int) -> list[str]:
    return list(
        records.exclude(text="").order_by("text_hash").values_list("text", flat=True)[:most]
    )


def _by_category(records: QuerySet[Feedback], texts: TextPool) -> list[Group]:
    labelled = (
        records.exclude(category="")
        .exclude(text="")
        .order_by("text_hash", "category")[:MOST_RECORDS]
    )
    rows = labelled.values_list("category", "text").iterator()
    return _grouped(((category_query(name), True, text) for name, text in rows), texts)


def category_query(category: str) -> str:
    """Returns the search that stands for a category."""
    return category.lower().replace("_", " ")


def _grouped(rows: Iterable[tuple[str, bool, str]], texts: TextPool) -> list[Group]:
    """Groups texts by their search, the largest group first."""
    found: defaultdict[str, dict[str, bool]] = defaultdict(dict)
    for query, belongs, text in rows:
        if text:
            found[query][texts.add(text)] = belongs
    groups = [
        Group(query, sorted(t for t in own if own[t]), sorted(t for t in own if not own[t]))
        for query, own in sorted(found.items())
    ]
    return sorted(groups, key=lambda group: -len(group.texts))


def _only(groups: list[Group], held: set[str], inside: bool) -> list[Group]:
    """Returns the groups with only their texts that are inside, or outside, `held`."""

    def part(texts: list[str]) -> list[str]:
        return [text for text in texts if (text in held) == inside]

    return [Group(g.query, part(g.texts), part(g.unlike)) for g in groups if part(g.texts)]
