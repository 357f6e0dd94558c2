"""Reads a file of searches and the ids that each should find."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import islice
from typing import Any

from core.database import writing
from evaluation import marks
from evaluation.models import EvaluationSet, Judgment, Query
from evaluation.omissions import Omissions, Subject
from feedback.importing import values
from feedback.importing.readers import formats
from feedback.importing.readers.table import FileProblem, Table
from search.web.serializers import QUERY_LENGTH
from workspaces.models import Workspace

MOST_QUERIES = 5_000
MOST_IDS = 100_000
PROBLEMS_SHOWN = 10
QUERY_COLUMN = r"quer(y|ies)|q|search|question"
IDS_COLUMN = r"(expected|relevant)?(?P<kind>record|external)?ids?|expected|relevant"
OWN, EXTERNAL = "record", "external"

# By search: each id as it is written, with its line.
ExpectedIds = dict[str, dict[str, int]]


def read(workspace: Workspace, name: str, chunks: Iterable[bytes]) -> EvaluationSet:
    """Stores a file as an evaluation set. Any fault raises FileProblem, and nothing is stored."""
    with formats.small_table(name, chunks) as table:
        query_column, _ = _column(table, QUERY_COLUMN)
        ids_column, heading = _column(table, IDS_COLUMN)
        expected, rows = _read_rows(table, query_column, ids_column)
    with writing(workspace.pk):
        records = _resolve(workspace, expected, heading["kind"])
        answers = {text: {records[written] for written in ids} for text, ids in expected.items()}
        stored = workspace.evaluation_sets.create(
            kind=EvaluationSet.Kind.FILE, name=name.encode(errors="replace").decode()[-200:]
        )
        queries = Query.objects.bulk_create(
            Query(
                evaluation_set=stored, text=text, expects_nothing=not ids, expected_records=len(ids)
            )
            for text, ids in answers.items()
        )
        Judgment.objects.bulk_create(
            Judgment(query=query, feedback_id=record, relevant=True)
            for query in queries
            for record in answers[query.text]
        )
        stored.left_out = _rows_left_out(queries, rows).as_json()
        stored.save(update_fields=["left_out"])
    return stored


def _rows_left_out(queries: list[Query], rows: Counter[str]) -> Omissions:
    repeated = [query for query in queries if rows[query.text] > 1]
    left_out = Omissions()
    left_out.add(
        Subject.ROWS,
        "repeated",
        sum(rows[query.text] - 1 for query in repeated),
        "the same search as an earlier row, so it counts once, with the IDs of all its rows",
        [query.pk for query in repeated],
    )
    left_out.add(Subject.ROWS, "empty", rows[""], "no search and no IDs")
    return left_out


def _column(table: Table, pattern: str) -> tuple[str, re.Match[str]]:
    plain = {column.name: re.sub(r"[\W_]", "", column.name.lower()) for column in table.columns}
    found = [(name, m) for name in plain if (m := re.fullmatch(pattern, plain[name]))]
    if not found:
        raise FileProblem("The file needs two columns, called query and expected_ids.")
    # A plain "id" beside another match only numbers the rows.
    return max(found, key=lambda each: len(each[1][0]))


def _read_rows(
    table: Table, query_column: str, ids_column: str
) -> tuple[ExpectedIds, Counter[str]]:
    """Returns the ids that each search expects, and how many rows each search has."""
    rows: Counter[str] = Counter()
    expected: ExpectedIds = defaultdict(dict)
    count = 0
    for row in table.rows():
        text = marks.squeezed(values.tidy(row.cells.get(query_column)))
        ids = _split(row.cells.get(ids_column))
        if row.problem or (ids and not text) or len(text) > QUERY_LENGTH:
            problem = row.problem or f"A search must have 1 to {QUERY_LENGTH:,} characters."
            raise FileProblem(f"Line {row.line}: {problem}")
        rows[text] += 1
        if text not in ("", "```"):  # The last line of a table that was pasted from Markdown.
            expected[text] |= dict.fromkeys(ids, row.line)
        if (count := count + len(ids)) > MOST_IDS or len(expected) > MOST_QUERIES:
            raise FileProblem(f"A file may have {MOST_QUERIES:,} searches and {MOST_IDS:,} IDs.")
    if not expected:
        raise FileProblem("The file has no searches.")
    return expected, rows


def _split(cell: Any) -> list[str]:
    parts = cell if isinstance(cell, list) else re.split(r"[\s,;|]+", values.tidy(cell))
    return [text for part in parts if (text := values.tidy(part))]


def _resolve(workspace: Workspace, expected: ExpectedIds, kind: str | None) -> dict[str, int]:
    """Maps each written id to its record. They must all be Embedsite's own, or all the source's."""
    lines = {written: line for ids in expected.values() for written, line in ids.items()}
    readings = [
        _find(workspace, list(lines), each) for each in ([kind] if kind else [EXTERNAL, OWN])
    ]
    best = max(readings, key=len)
    problems = [
        f"Line {line}: {'Several records have' if written in best else 'No record has'} "
        f"the ID '{written[:60]}'."
        for written, line in lines.items()
        if len(best.get(written, [])) != 1
    ]
    if problems:
        if (more := len(problems) - PROBLEMS_SHOWN) > 0:
            problems[PROBLEMS_SHOWN:] = [f"There are {more:,} more such IDs."]
        raise FileProblem(" ".join([*problems, "None of the file was used."]))
    if any(len(reading) == len(best) and reading != best for reading in readings):
        raise FileProblem(
            "These IDs could be Embedsite's own or those from the imported file. "
            "Call the column record_ids or external_ids to say which."
        )
    return {written: records[0] for written, records in best.items()}


def _find(workspace: Workspace, written: list[str], kind: str) -> dict[str, list[int]]:
    if kind == OWN:
        field, records = "id", workspace.feedback.all()
        written = [each for each in written if re.fullmatch(r"[0-9]{1,18}", each)]
    else:
        field, records = "external_id", workspace.feedback.exclude(external_id="")
    found, rest = defaultdict(list), iter(written)
    while chunk := list(islice(rest, 10_000)):
        for value, pk in records.filter(**{f"{field}__in": chunk}).values_list(field, "id"):
            found[str(value)].append(pk)
    return found
