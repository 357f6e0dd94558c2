"""Accounts for the records, searches and translations that a training run does not use."""

from collections import defaultdict
from collections.abc import Iterator

from django.db.models import Min

from evaluation.cases import text_key
from evaluation.models import Query, TrainedOn
from evaluation.omissions import Omissions, Subject
from training import training_data
from training.models import TrainingRun
from training.training_data import Dataset

Method = TrainingRun.Method
RECORD_REASONS = {
    "no_text": "no text of its own",
    "no_category": "no category",
    "not_marked": "not marked for any search that was used",
    "small_category": f"in a category with fewer than {training_data.LEAST_TEXTS} different texts",
    "untrained_category": "in a category that was set aside, and not needed for its test",
    "sampled": "outside the sample that a run reads",
    "repeated": "the same text as another record, so it counts once",
    "inherited": "used to train the base model, so left out of the test",
}


def left_out(job: TrainingRun, dataset: Dataset) -> Omissions:
    """Returns what the workspace or the file has, and the dataset does not."""
    found = Omissions()
    if job.method == Method.PARALLEL:
        _note_pairs(job, dataset, found)
        return found
    if job.method == Method.JUDGMENTS:
        _note_searches(job, dataset, found)
    else:
        _note_untrained_categories(job, dataset, found)
    records = defaultdict(list)
    for pk, reason in _RecordAudit(job, dataset).unused():
        records[reason].append(pk)
    for reason, why in RECORD_REASONS.items():
        found.add(Subject.RECORDS, reason, len(records[reason]), why, records[reason])
    return found


def _note_pairs(job: TrainingRun, dataset: Dataset, found: Omissions) -> None:
    incomplete = sum(not all(pair) for pair in job.pairs)
    repeated = len(job.pairs) - incomplete - len(dataset.pairs) - len(dataset.held_pairs)
    found.add(Subject.ROWS, "empty", incomplete, "one side or both are empty")
    found.add(Subject.ROWS, "repeated", repeated, "one side repeats an earlier row")


def _note_searches(job: TrainingRun, dataset: Dataset, found: Omissions) -> None:
    used = {group.query for group in dataset.groups + dataset.held_groups}
    used_keys = set(map(text_key, used))
    queries = Query.objects.filter(evaluation_set__workspace=job.workspace).order_by("id")
    answered = set(queries.filter(judgments__relevant=True).values_list("id", flat=True))
    unanswered, repeated, others = [], [], []
    for pk, text in queries.values_list("id", "text"):
        if pk not in answered:
            unanswered.append(pk)
        elif text_key(text) not in used_keys:
            others.append(pk)
        elif text not in used:
            repeated.append(pk)
    for ids, reason, why in [
        (unanswered, "no_answers", "no record is marked as relevant"),
        (repeated, "repeated", "the same as another search but for case or punctuation"),
        (
            others,
            "no_usable_answers",
            "its relevant records have no text, are on the other side of the split, or are "
            f"beyond the {training_data.MOST_RECORDS:,} marks that a run reads",
        ),
    ]:
        found.add(Subject.SEARCHES, reason, len(ids), why, ids)


def _note_untrained_categories(job: TrainingRun, dataset: Dataset, found: Omissions) -> None:
    if not (untrained := {group.query for group in dataset.untrained_groups}):
        return
    firsts = job.workspace.feedback.values_list("category").annotate(Min("id")).order_by("category")
    ids = [pk for category, pk in firsts if training_data.category_query(category) in untrained]
    why = "not trained on, to show whether the model forgets"
    found.add(Subject.CATEGORIES, "untrained", len(untrained), why, ids)


class _RecordAudit:
    """Finds, for each record of the workspace, the reason why a dataset does not use it."""

    def __init__(self, job: TrainingRun, dataset: Dataset) -> None:
        self._job = job
        groups = dataset.groups + dataset.held_groups + dataset.untrained_groups
        texts = [text for group in groups for text in group.texts + group.unlike]
        self._used = set(map(text_key, texts + dataset.texts + dataset.held_texts))
        self._untrained = {group.query for group in dataset.untrained_groups}
        inherited = TrainedOn.objects.filter(version=job.base_id).first()
        self._inherited = set(inherited.text_hashes if inherited else [])

    def unused(self) -> Iterator[tuple[int, str]]:
        """Yields the id of each unused record, with its key in RECORD_REASONS."""
        met: set[str] = set()
        missing = []
        keys: defaultdict[str, set[str]] = defaultdict(set)
        records = self._job.workspace.feedback.order_by("id")
        rows = records.values_list("id", "text", "text_hash", "category")
        for pk, text, text_hash, category in rows.iterator():
            key, query = (
                text_key(text[: training_data.MOST_CHARACTERS]),
                training_data.category_query(category),
            )
            if text and len(keys[query]) < training_data.LEAST_TEXTS:
                keys[query].add(key)
            if not text:
                yield pk, "no_text"
            elif key not in self._used:
                missing.append((pk, query))
            elif key in met:
                yield pk, "repeated"
            else:
                met.add(key)
                if text_hash in self._inherited:
                    yield pk, "inherited"
        for pk, query in missing:
            yield (
                pk,
                self._why_missing(query, is_small=len(keys[query]) < training_data.LEAST_TEXTS),
            )

    def _why_missing(self, query: str, is_small: bool) -> str:
        if self._job.method == Method.JUDGMENTS:
            return "not_marked"
        if self._job.method == Method.AUTOENCODER:
            return "sampled"
        if not query:
            return "no_category"
        if is_small:
            return "small_category"
        return "untrained_category" if query in self._untrained else "sampled"
