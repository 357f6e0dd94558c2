"""Columns that higher apps add to exports, such as a record's themes. An import leaves them out."""

from collections.abc import Callable, Mapping, Sequence

from workspaces.models import Workspace

# Gives the values of a batch of records by id. It may leave out those that have none.
Reader = Callable[[Sequence[int]], Mapping[int, list[str]]]
Values = dict[str, list[str]]

# By name. Each is called once for an export. Its name must be ignored in data/layouts.toml too.
COLUMNS: dict[str, Callable[[Workspace], Reader]] = {}
BATCH = 1_000


class AddedColumns:
    """Reads the added columns for one export."""

    def __init__(self, workspace: Workspace) -> None:
        self._readers = {name: start(workspace) for name, start in COLUMNS.items()}

    def read(self, records: Sequence[int]) -> list[Values]:
        """Returns each record's values by column, in the order of the records."""
        found = {name: read(records) for name, read in self._readers.items()}
        return [{name: own.get(pk, []) for name, own in found.items()} for pk in records]


def as_cell(values: list[str]) -> str:
    """Joins the values so that splitting at semicolons parts them again."""
    return "; ".join([value.replace(";", ",") for value in values]) if values else ""
