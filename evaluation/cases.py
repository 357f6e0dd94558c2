"""Any kind of evaluation set as a list of searches with their right answers."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from django.db.models import Count, QuerySet

from core.arrays import Ids
from evaluation import metrics
from evaluation.models import EvaluationSet, Judgment, TrainedOn
from feedback import languages
from feedback.models import Feedback, fingerprint
from search.index import ids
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
    """Sorted ids less a few. Many searches share the array, which may be a large category's."""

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
    text: str
    relevant: Records  # Its `but` are left out of the search.
    category: str = ""
    language: str = ""
    # Where only some records have been judged, those that are known to be wrong.
    wrong: Records | None = None
    example: int | None = None  # The record that the text comes from.

    def score(self, ranked: Sequence[int], k: int) -> float:
        """nDCG or, where there is nothing to find, 1 for showing nothing wrong."""
        if self.relevant:
            return metrics.at_k(ranked, self.relevant, k)["ndcg"]
        return float(not any(self.wrong is None or record in self.wrong for record in ranked[:k]))


def text_key(text: str) -> str:
    """The same for texts that differ only in case, spacing and punctuation."""
    return fingerprint(" ".join(keywords.words(text)) or text)


def select(evaluation_set: EvaluationSet, models: Sequence[Deployment]) -> list[Case]:
    """Without the records and searches that any of these models was trained on."""
    lessons = TrainedOn.objects.filter(version__in=[model.version_id for model in models])
    hashes = list({each for lesson in lessons for each in lesson.text_hashes})
    queries = {each for lesson in lessons for each in lesson.queries}
    found = [np.empty(0, np.int64)]
    for start in range(0, len(hashes), 10_000):
        some = evaluation_set.workspace.feedback.filter(
            text_hash__in=hashes[start : start + 10_000]
        )
        found.append(_ids(some))
    seen, kept = np.concatenate(found), []
    for case in _all(evaluation_set, seen):
        relevant = Records(case.relevant.ids, np.union1d(case.relevant.excluded, seen))
        if (relevant or not case.relevant) and text_key(case.text) not in queries:
            kept.append(replace(case, relevant=relevant))
    return kept


def _all(evaluation_set: EvaluationSet, seen: Ids) -> list[Case]:
    if evaluation_set.kind == Kind.NAMES:
        return _names(evaluation_set.workspace)
    if evaluation_set.kind == Kind.EXAMPLES:
        return _examples(evaluation_set.workspace, seen)
    return _judged(evaluation_set)


def categories(workspace: Workspace) -> list[str]:
    """Those with enough records. One alone is no test, since anything that is found is right."""
    sizes = workspace.feedback.exclude(category="").values("category").annotate(size=Count("id"))
    large = sizes.filter(size__gte=LEAST_RECORDS).order_by("-size", "category")[:MOST_CATEGORIES]
    names = [row["category"] for row in large]
    return sorted(names) if len(names) > 1 else []


def _names(workspace: Workspace) -> list[Case]:
    cases = []
    for category in categories(workspace):
        records = workspace.feedback.filter(category=category)
        some = records.values_list("detected_language", "language")[:200]
        language = _commonest([_language(*pair) for pair in some])
        text = category.lower().replace("_", " ").strip() or category
        cases.append(Case(text, Records(_ids(records)), category, language))
    return cases


def _examples(workspace: Workspace, seen: Ids) -> list[Case]:
    members = {c: _ids(workspace.feedback.filter(category=c)) for c in categories(workspace)}
    pool = np.concatenate([np.empty(0, np.int64), *members.values()])
    pool = pool[~np.isin(pool, seen)]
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
    return [case for case in cases if case.relevant and case.text.strip()]


def _judged(evaluation_set: EvaluationSet) -> list[Case]:
    columns = [f"feedback__{name}" for name in ["id", "category", "detected_language", "language"]]
    rows = Judgment.objects.filter(query__evaluation_set=evaluation_set).order_by("feedback")
    judged = defaultdict(list)
    for query_id, is_relevant, *record in rows.values_list("query", "relevant", *columns):
        judged[query_id, is_relevant].append(record)
    cases = []
    for query in evaluation_set.queries.order_by("id"):
        right, wrong = judged[query.pk, True], judged[query.pk, False]
        if right or wrong or query.expects_nothing:
            found, unwanted = (
                Records(np.array([r[0] for r in each], np.int64)) for each in [right, wrong]
            )
            category = _commonest([record[1] for record in right])
            language = _commonest([_language(*record[2:]) for record in right])
            is_partial = evaluation_set.kind == Kind.MARKS
            cases.append(
                Case(query.text, found, category, language, unwanted if is_partial else None)
            )
    return cases


def _ids(records: QuerySet[Feedback]) -> Ids:
    return np.sort(ids.from_queryset(records))


def _language(detected: str, stated: str) -> str:
    return stated if detected in ("", languages.UNDETERMINED) else detected


def _commonest(values: list[str]) -> str:
    return next((value for value, _ in Counter(values).most_common() if value), "")
