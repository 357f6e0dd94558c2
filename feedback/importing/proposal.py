"""Gives each column a role: a person's choice, else the layout's, else a guess."""

from collections.abc import Callable, Collection, Iterable, Sequence

from feedback.importing import dates, names, sides, text_columns, values
from feedback.importing.plan import MANY, Role, list_columns
from feedback.importing.profiles import LANGUAGE, UUID, Profile, is_rating
from feedback.importing.readers.table import FileProblem, Row, Table

Pairs = Sequence[Sequence[str]]

# For each role, the tests that a column may pass, the most convincing first.
GUESSES: dict[Role, list[Callable[[Profile], bool]]] = {
    Role.ID: [
        lambda p: names.normalize(p.name) == "external id",
        lambda p: p.name_suggests("id") and (p.variety > 0.5 or p.holds_rounded()),
        lambda p: (
            p.share(UUID.fullmatch) == 1 and p.variety == 1 and not p.name.lower().endswith("id")
        ),
    ],
    Role.DATE: [
        lambda p: (
            p.name_suggests("date")
            and not p.name_suggests("other_date")
            and bool(p.values)
            and not p.is_question()
            and p.can_hold(dates.is_date)
        ),
        lambda p: p.holds_dates() and not p.name_suggests("other_date"),
        lambda p: p.holds_dates() and "birth" not in p.name.lower() and p.name.lower() != "dob",
    ],
    Role.RATING: [
        lambda p: p.name_suggests("rating") and bool(p.values) and p.can_hold(is_rating),
        lambda p: (
            p.name_suggests("about_rating") and p.share(lambda value: is_rating(value, 10)) == 1
        ),
    ],
    Role.CATEGORY: [
        lambda p: p.name_suggests("category") and not (p.is_free_text() and p.words > 8)
    ],
    Role.LANGUAGE: [
        lambda p: p.name_suggests("language") and p.words < 3,
        lambda p: p.share(LANGUAGE.fullmatch) == 1 and "en" in p.values,
    ],
    Role.SOURCE: [
        lambda p: p.name_suggests("source") and p.words < 5 and p.share(str.isdecimal) < 1
    ],
}


def propose(
    table: Table, sample: list[Row], chosen: Pairs, remembered: Pairs, fixed: Collection[str] = ()
) -> dict[str, str]:
    """Returns each column's role. Those in `fixed` go only to chosen and remembered columns."""
    proposal = Proposal(table, sample, chosen, remembered, fixed)
    proposal.follow_layout()
    proposal.find_side()
    proposal.guess_fields()
    proposal.guess_texts()
    for profile in proposal.free():
        proposal.give(profile.name, Role.IGNORE if profile.holds_names() else Role.METADATA)
    return proposal.roles


class Proposal:
    """The roles given so far. A column keeps the first that it gets."""

    def __init__(
        self,
        table: Table,
        sample: list[Row],
        chosen: Pairs,
        remembered: Pairs,
        fixed: Collection[str],
    ) -> None:
        self.table, self.sample = table, sample
        self.has_header = not all(column.is_unnamed for column in table.columns)
        self.profiles = [
            Profile(column, [text for row in sample if (text := _cell(row, column.name))])
            for column in table.columns
        ]
        self.roles = {_resolve(table, wanted): role for wanted, role in chosen}
        self.title_is_chosen = self.has(Role.TITLE)
        self.closed: set[str] = {Role.TEXT, Role.TITLE} if self.has(Role.TEXT) else set()
        for column, role in remembered:
            self.give(_resolve(table, column), role)
        self.closed.update(fixed)

    def has(self, role: str) -> bool:
        return role in self.roles.values()

    def give(self, column: str, role: str) -> None:
        if role not in self.closed and (role in MANY or not self.has(role)):
            self.roles.setdefault(column, role)

    def free(self) -> list[Profile]:
        return [profile for profile in self.profiles if profile.name not in self.roles]

    def follow_layout(self) -> None:
        layout = self.table.layout
        for profile in self.profiles:
            role = layout.role_of(profile.column.all_names())
            if role == Role.TEXT:
                # A survey's text box may ask for an e-mail address or a number.
                is_other = layout.header_rows > 1 and (
                    profile.is_personal() or not profile.is_wordy
                )
                if is_other or (layout.one_text and self.has(Role.TEXT)):
                    continue
            if role:
                self.give(profile.name, role)

    def find_side(self) -> None:
        """Looks for a column that says whether a customer or the company wrote the row."""
        if self.table.layout.verbatim:
            return
        in_chat = any(p.name_suggests("conversation") for p in self.profiles)
        for p in sorted(self.free(), key=lambda p: p.name_suggests("perhaps_side")):
            if sides.names_side(p.name, p.values, in_chat) and (
                in_chat or not self._are_rated(p.name)
            ):
                self.give(p.name, Role.SIDE)

    def _are_rated(self, side: str) -> bool:
        """Tells whether the company's rows have ratings, as a survey after an outbound call has."""
        ratings = [p.name for p in self.profiles if p.name_suggests("rating")]
        ours = [row for row in self.sample if sides.is_company(side, _cell(row, side))]
        rated = sum(any(is_rating(_cell(row, column)) for column in ratings) for row in ours)
        return rated > len(ours) / 2

    def guess_fields(self) -> None:
        """Finds the id, the date and the like, and leaves out people and row numbers."""
        for profile in self.free():
            may_be_index = self.has_header and profile.column in self.table.columns[:2]
            if profile.is_personal() or (may_be_index and profile.is_index()):
                self.give(profile.name, Role.IGNORE)
        for role, tests in GUESSES.items():
            found = (profile for test in tests for profile in self.free() if test(profile))
            best = self._best_id(found) if role == Role.ID else next(found, None)
            if best:
                self.give(best.name, role)
        for profile in self.free():
            if profile.holds_people():
                self.give(profile.name, Role.IGNORE)

    def _best_id(self, found: Iterable[Profile]) -> Profile | None:
        """Picks the fullest of the possible id columns.

        In a chat, an id that repeats is the ticket's and not the message's.
        """
        own = [p for p in found if p.variety == 1 or not self.has(Role.SIDE) or p.holds_rounded()]
        return max(
            own, key=lambda p: (bool(p.values), p.name_suggests("id"), len(p.values)), default=None
        )

    def guess_texts(self) -> None:
        layout = self.table.layout
        candidates = [p for p in self.free() if not layout.is_closed(p.column.labels)]
        if layout.one_text:
            candidates = [p for p in candidates if p.name_suggests("text")]
        if self.has_header:
            has_agents = any(p.name_suggests("assignee") for p in self.profiles)
            texts = text_columns.named(candidates, self.has(Role.TEXT), has_agents)
        else:
            texts = text_columns.unnamed(candidates, self.has(Role.TEXT))
        for profile in texts:
            self.give(profile.name, Role.TEXT)
        for profile in self.free():
            if profile.name_suggests("title") and profile.variety >= 0.5:
                self.give(profile.name, Role.TITLE if self.has(Role.TEXT) else Role.TEXT)
        # A help desk may export subjects alone.
        if layout.one_text and not self.has(Role.TEXT) and not self.title_is_chosen:
            self.roles |= {name: Role.TEXT for name, r in self.roles.items() if r == Role.TITLE}


def _cell(row: Row, column: str) -> str:
    return values.tidy(row.cells.get(column))


def _resolve(table: Table, wanted: str) -> str:
    if any(column.name == wanted for column in table.columns):
        return wanted
    for column in table.columns:
        if " ".join(wanted.casefold().split()) in (name.casefold() for name in column.all_names()):
            return column.name
    raise FileProblem(f"There is no column '{wanted}'. {list_columns(table)}")
