"""The plan that says how a table becomes records, and the choices that it is made from."""

from dataclasses import dataclass, field

from django.db.models import TextChoices

from feedback.importing.readers.table import FileProblem, Table


class Role(TextChoices):
    TEXT = "text", "Feedback text"
    TITLE = "title", "Title, put before the text"
    ID = "id", "ID"
    DATE = "date", "Date"
    RATING = "rating", "Rating"
    CATEGORY = "category", "Category"
    LANGUAGE = "language", "Language"
    SOURCE = "source", "Source"
    SIDE = "side", "Who wrote it: skip our replies"
    METADATA = "metadata", "Keep as a field"
    IGNORE = "ignore", "Leave out"
    # Only in Embedsite's own exports.
    RECORD = "record", "Record number"
    BUNDLE = "bundle", "Further fields"


MANY = {Role.TEXT, Role.METADATA, Role.IGNORE}
# The roles that an option such as --date-column can give.
OPTIONS = [
    role for role in Role if role not in (Role.METADATA, Role.IGNORE, Role.RECORD, Role.BUNDLE)
]


@dataclass(frozen=True)
class Choices:
    """What a person has decided. Everything else is proposed."""

    # Pairs of a column and its role. A list, because the order of text columns matters.
    roles: list[tuple[str, str]] = field(default_factory=list)
    date_order: str = ""
    time_zone: str = ""
    source: str = ""
    encoding: str = ""
    sheet: str = ""
    # The columns that `roles` was chosen among. Another encoding or sheet may give others.
    columns: list[str] = field(default_factory=list)
    # The source that was remembered for these columns has been cleared.
    forgets_source: bool = False


@dataclass(frozen=True)
class Plan:
    roles: dict[str, str]
    source: str = ""
    date_order: str = ""
    time_zone: str = ""
    # Sets this file's ids apart from those of an unrelated one.
    scope: str = ""
    source_is_remembered: bool = False
    # The column that would be the id, had a spreadsheet not rounded it.
    rounded_id: str = ""
    # By column: what its text is written in, what stands for no text, and what separates its tags.
    markup: dict[str, str] = field(default_factory=dict)
    markers: dict[str, str] = field(default_factory=dict)
    lists: dict[str, str] = field(default_factory=dict)
    # Decisions that a person might not expect.
    notes: list[str] = field(default_factory=list)

    def columns(self, role: str) -> list[str]:
        return [column for column, given in self.roles.items() if given == role]

    def column(self, role: str) -> str | None:
        return next(iter(self.columns(role)), None)

    def roles_to_remember(self, roles: dict[str, str]) -> list[tuple[str, str]]:
        """Returns `roles` as they should be remembered for the next file.

        A rounded id column is an id again, since the next file's may be whole.
        """
        if roles.get(self.rounded_id) == Role.IGNORE and Role.ID not in roles.values():
            roles = roles | {self.rounded_id: Role.ID.value}
        return list(roles.items())

    def check(self, table: Table) -> None:
        if not self.columns(Role.TEXT):
            raise FileProblem(
                "No column looks like feedback text. Choose one on the import page, or with "
                f"--text-column or text_column. {list_columns(table)}"
            )
        for role in set(Role) - MANY:
            if len(self.columns(role)) > 1:
                raise FileProblem(f"Only one column can be used as “{role.label}”.")


def list_columns(table: Table) -> str:
    return "The columns are: " + ", ".join(f"'{c.name[:60]}'" for c in table.columns[:40]) + "."
