"""Turns any kind of evaluation set into searches with their right answers."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from django.db.models import Count, Min, QuerySet

from core import ids
from core.arrays import Ids
from evaluation import metrics
from evaluation.models import EvaluationSet, Judgment, TrainedOn
from evaluation.omissions import MOST_NAMED, Omissions, Subject
from feedback import languages
from feedback.extracts import values
from feedback.extracts.facts import Facts
from feedback.models import Feedback, fingerprint
from search.models import Deployment
from search.query import keywords
from search.web.serializers import QUERY_LENGTH
from workspaces.models import Workspace

Kind = EvaluationSet.Kind
LEAST_RECORDS = 5
MOST_CATEGORIES = 1_000
EXAMPLES = 500


@dataclass(frozen=True)
class Records:
    """A set of records: sorted ids, less a few.

    Many searches share the array, which may be a large category's.
    """

    ids: Ids
    excluded: Ids = field(default_factory=lambda: np.empty(0, np.int64))

    def __contains__(self, record: object) -> bool:
        place = np.searchsorted(self.ids, np.array(record))
        return bool(
            place < len(self.ids) and self.ids[place] == record and record not in self.excluded
        )

    def __len__(self) -> int:
        return len(self.ids) - int(np.isin(self.excluded, self.ids).sum())


@dataclass(frozen=True)
class Case:
    """One search with its right answers."""

    text: str
    relevant: Records  # Its `excluded` are left out of the search.
    category: str = ""
    language: str = ""
    # Where only some records have been judged, those that are known to be wrong.
    wrong: Records | None = None
    example: int | None = None  # The record that the text comes from.
    query: int | None = None  # The stored search that it comes from.

    def score(self, ranked: Sequence[int], k: int) -> float:
        """Returns nDCG@k or, where there is nothing to find, 1 for showing nothing wrong."""
        if self.relevant:
            return metrics.at_k(ranked, self.relevant, k)["ndcg"]
        return float(not any(self.wrong is None or record in self.wrong for record in ranked[:k]))


def text_key(text: str) -> str:
    """Returns a hash that ignores case, spacing and punctuation."""
    return fingerprint(" ".join(keywords.words(text)) or text)


def select(
    evaluation_set: EvaluationSet, models: Sequence[Deployment]
) -> tuple[list[Case], Omissions]:
    """Returns the searches of a set that can test these models, and what was left out.

    No record or search that one of the models was trained on is used.
    """
    workspace, left_out = evaluation_set.workspace, Omissions(evaluation_set.left_out)
    trained_records, trained_queries = _trained_on(workspace, models)
    if evaluation_set.kind == Kind.NAMES:
        every = _names(workspace, left_out)
    elif evaluation_set.kind == Kind.EXAMPLES:
        every = _examples(workspace, trained_records, left_out)
    else:
        every = _judged(evaluation_set, left_out)

    kept, learned, unanswerable = [], [], []
    for case in every:
        relevant = Records(case.relevant.ids, np.union1d(case.relevant.excluded, trained_records))
        if text_key(case.text) in trained_queries:
            learned.append(case)
        elif case.relevant and not relevant:
            unanswerable.append(case)
        else:
            kept.append(replace(case, relevant=relevant))
    left_out.add(
        Subject.RECORDS,
        "trained_on",
        len(trained_records),
        "used to train one of the models, so left out of every search",
        trained_records,
    )
    note_left_out(left_out, learned, "trained_on", "used to train one of the models")
    note_left_out(
        left_out,
        unanswerable,
        "answers_trained_on",
        "all the right answers were used to train one of the models",
    )
    return kept, left_out


def note_left_out(left_out: Omissions, cases: list[Case], reason: str, why: str) -> None:
    """Notes that these cases were left out, as the searches, records or categories they are."""
    queries = [case.query for case in cases if case.query]
    examples = [case.example for case in cases if case.example]
    names = [case.relevant.ids[0] for case in cases if not case.query and not case.example]
    left_out.add(Subject.SEARCHES, reason, len(queries), why, queries)
    left_out.add(Subject.RECORDS, reason, len(examples), f"not used as a search: {why}", examples)
    left_out.add(Subject.CATEGORIES, reason, len(names), why, names)


def _trained_on(workspace: Workspace, models: Sequence[Deployment]) -> tuple[Ids, set[str]]:
    """Returns the records, and the keys of the searches, that these models were trained on."""
    rows = TrainedOn.objects.filter(version__in=[model.version_id for model in models])
    hashes = list({each for row in rows for each in row.text_hashes})
    records = [np.empty(0, np.int64)]
    for start in range(0, len(hashes), 10_000):
        some = workspace.feedback.filter(text_hash__in=hashes[start : start + 10_000])
        records.append(_ids(some))
    return np.sort(np.concatenate(records)), {each for row in rows for each in row.queries}


def categories(workspace: Workspace) -> list[str]:
    """Returns the categories that have enough records to be tested.

    There are none if only one has, since anything that is found would then be right.
    """
    found = values.commonest(Facts.of(workspace.pk), "category").records
    names = [name for name, own in found.items() if own.size >= LEAST_RECORDS][:MOST_CATEGORIES]
    return sorted(names) if len(names) > 1 else []


def _category_sizes(workspace: Workspace) -> QuerySet[Any, Any]:
    """Returns each category's size and first record, the largest category first."""
    rows = workspace.feedback.exclude(category="").values("category")
    return rows.annotate(size=Count("id"), first=Min("id")).order_by("-size", "category")


def _note_unused_categories(workspace: Workspace, left_out: Omissions) -> None:
    sizes = _category_sizes(workspace)
    small = sizes.filter(size__lt=LEAST_RECORDS)
    surplus = sizes.filter(size__gte=LEAST_RECORDS)[MOST_CATEGORIES:]
    for rows, reason, why in [
        (small, "too_small", f"fewer than {LEAST_RECORDS} records"),
        (surplus, "over_limit", f"not among the {MOST_CATEGORIES:,} largest"),
    ]:
        firsts = [row["first"] for row in rows[:MOST_NAMED]]
        left_out.add(Subject.CATEGORIES, reason, rows.count(), why, firsts)
    left_out.add_records(
        "no_category",
        workspace.feedback.filter(category=""),
        "no category, so never a right answer, and counted as wrong when found",
    )


def _names(workspace: Workspace, left_out: Omissions) -> list[Case]:
    """Returns a search for each category's name."""
    _note_unused_categories(workspace, left_out)
    cases = []
    for category in categories(workspace):
        records = workspace.feedback.filter(category=category)
        some = records.values_list("detected_language", "language")[:200]
        language = _commonest([_language(*pair) for pair in some])
        text = category.lower().replace("_", " ").strip() or category
        cases.append(Case(text, Records(_ids(records)), category, language))
    return cases


def _examples(workspace: Workspace, trained_records: Ids, left_out: Omissions) -> list[Case]:
    """Returns a sample of records as searches for the others of their category."""
    _note_unused_categories(workspace, left_out)
    members = {c: _ids(workspace.feedback.filter(category=c)) for c in categories(workspace)}
    pool = np.concatenate([np.empty(0, np.int64), *members.values()])
    pool = pool[~np.isin(pool, trained_records)]
    picked = pool[random.Random(0).sample(range(len(pool)), min(EXAMPLES, len(pool)))]
    examples = workspace.feedback.filter(pk__in=picked.tolist(), category__in=members)
    by_text = {record.text_hash: record for record in examples.order_by("id")}
    # Finding the very same text again would prove nothing.
    twins: defaultdict[str, list[int]] = defaultdict(list)
    for text, pk in workspace.feedback.filter(text_hash__in=by_text).values_list("text_hash", "id"):
        twins[text].append(pk)
    cases = [
        Case(
            record.text[:QUERY_LENGTH],
            Records(members[record.category], np.array(twins[text], np.int64)),
            record.category,
            _language(record.detected_language, record.language),
            example=record.pk,
        )
        for text, record in by_text.items()
    ]
    unpicked = np.setdiff1d(pool, picked)
    repeated = np.setdiff1d(picked, [record.pk for record in by_text.values()])
    for records, reason, why in [
        (unpicked, "sampled", f"outside the sample of {EXAMPLES:,}"),
        (repeated, "repeated", "the same text as another search"),
    ]:
        left_out.add(Subject.RECORDS, reason, len(records), f"not used as a search: {why}", records)
    worded = [case for case in cases if case.text.strip()]
    empty = [case for case in cases if not case.text.strip()]
    unanswerable = [case for case in worded if not case.relevant]
    note_left_out(left_out, empty, "empty", "no text")
    note_left_out(left_out, unanswerable, "no_answers", "its category has no other text")
    return [case for case in worded if case.relevant]


def _judged(evaluation_set: EvaluationSet, left_out: Omissions) -> list[Case]:
    """Returns the stored searches of a file, or of the marks."""
    columns = [f"feedback__{name}" for name in ["id", "category", "detected_language", "language"]]
    rows = Judgment.objects.filter(query__evaluation_set=evaluation_set).order_by("feedback")
    judged = defaultdict(list)
    for query_id, is_relevant, *record in rows.values_list("query", "relevant", *columns):
        judged[query_id, is_relevant].append(record)
    cases, emptied, deleted = [], [], 0
    for query in evaluation_set.queries.order_by("id"):
        right, wrong = judged[query.pk, True], judged[query.pk, False]
        if not (right or wrong or query.expects_nothing):
            emptied.append(query.pk)
            continue
        deleted += max(query.expected_records - len(right), 0)
        relevant, irrelevant = (
            Records(np.array([record[0] for record in each], np.int64)) for each in [right, wrong]
        )
        cases.append(
            Case(
                query.text,
                relevant,
                category=_commonest([record[1] for record in right]),
                language=_commonest([_language(*record[2:]) for record in right]),
                wrong=irrelevant if evaluation_set.kind == Kind.MARKS else None,
                query=query.pk,
            )
        )
    why = "all the expected records have been deleted"
    left_out.add(Subject.SEARCHES, "answers_deleted", len(emptied), why, emptied)
    why = "expected by a search but since deleted, so the search is scored on the rest"
    left_out.add(Subject.RECORDS, "deleted", deleted, why)
    return cases


def _ids(records: QuerySet[Feedback]) -> Ids:
    return np.sort(ids.from_queryset(records))


def _language(detected: str, stated: str) -> str:
    return stated if detected in ("", languages.UNDETERMINED) else detected


def _commonest(values: list[str]) -> str:
    return next((value for value, _ in Counter(values).most_common() if value), "")
