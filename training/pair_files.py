"""Reads a file of translations."""

from collections.abc import Iterable

from feedback import languages
from feedback.importing import values
from feedback.importing.readers import formats
from feedback.importing.readers.table import FileProblem

MOST_PAIRS = 50_000
LONGEST = 1_000


def read(name: str, chunks: Iterable[bytes]) -> list[list[str]]:
    """Returns each row as a pair: the language that the model knows, then the one to learn.

    Either side may be empty.
    """
    with formats.small_table(name, chunks) as table:
        rows = []
        for row in table.rows():
            if row.problem:
                raise FileProblem(f"Line {row.line}: {row.problem}")
            rows.append(
                [values.tidy(row.cells.get(column.name))[:LONGEST] for column in table.columns]
            )
            if len(rows) > MOST_PAIRS:
                raise FileProblem(f"A file may have {MOST_PAIRS:,} pairs.")
    # Empty columns and row numbers hold no words.
    worded = [
        c for c in zip(*rows, strict=True) if any(letter.isalpha() for cell in c for letter in cell)
    ]
    if len(worded) != 2:
        raise FileProblem(
            "The file needs two columns of text under a row of headings: first a language that the "
            f"model knows, then the translation. It has {len(worded)}."
        )
    # English is the known side, whichever column it is in.
    first, second = (
        sum(languages.detect(cell) == languages.ENGLISH for cell in c[:200]) for c in worded
    )
    if second > 2 * first:
        worded.reverse()
    return [[known, new] for known, new in zip(*worded, strict=True)]
