"""Gives each column a role: a person's choice, else the layout's, else a guess."""

from collections.abc import Callable, Sequence

from feedback.importing import dates, names, values
from feedback.importing.plan import MANY, Role, list_columns
from feedback.importing.profiles import LANGUAGE, UUID, Profile, is_rating
from feedback.importing.table import FileProblem, Row, Table

Pairs = Sequence[Sequence[str]]

# For each role, the tests that a column may pass, the most convincing first.
GUESSES: dict[Role, list[Callable[[Profile], bool]]] = {
    Role.ID: [
        lambda p: names.plain(p.name) == "external id",
        lambda p: p.called("id") and p.variety > 0.5,
        lambda p: (
            p.share(UUID.fullmatch) == 1 and p.variety == 1 and not p.name.lower().endswith("id")
        ),
    ],
    Role.DATE: [
        lambda p: (
            p.called("date")
            and not p.called("other_date")
            and bool(p.values)
            and not p.is_question()
            and p.can_hold(dates.is_date)
        ),
        lambda p: p.holds_dates() and not p.called("other_date"),
        lambda p: p.holds_dates() and "birth" not in p.name.lower() and p.name.lower() != "dob",
    ],
    Role.RATING: [
        lambda p: p.called("rating") and bool(p.values) and p.can_hold(is_rating),
        lambda p: p.called("about_rating") and p.share(lambda value: is_rating(value, 10)) == 1,
    ],
    Role.CATEGORY: [lambda p: p.called("category") and not (p.is_free_text() and p.words > 8)],
    Role.LANGUAGE: [
        lambda p: p.called("language") and p.words < 3,
        lambda p: p.share(LANGUAGE.fullmatch) == 1 and "en" in p.values,
    ],
    Role.SOURCE: [lambda p: p.called("source") and p.words < 5],
}


def propose(table: Table, sample: list[Row], chosen: Pairs, remembered: Pairs) -> dict[str, str]:
    profiles = {
        column.name: Profile(
            column, [text for row in sample if (text := values.tidy(row.cells.get(column.name)))]
        )
        for column in table.columns
    }
    roles = {_resolve(table, wanted): role for wanted, role in chosen}
    text_is_chosen = Role.TEXT in roles.values()

    def give(column: str, role: str) -> None:
        is_text = role in (Role.TEXT, Role.TITLE)
        if (role in MANY or role not in roles.values()) and not (is_text and text_is_chosen):
            roles.setdefault(column, role)

    for column, role in remembered:
        give(_resolve(table, column), role)
    for name, profile in profiles.items():
        fixed = table.layout.role_of(profile.column.called())
        # A survey's text box may ask for an e-mail address or a number.
        doubtful = fixed == Role.TEXT and table.layout.header_rows > 1
        if fixed and not (doubtful and (profile.is_personal() or not profile.is_wordy)):
            give(name, fixed)

    def free() -> list[Profile]:
        return [profile for name, profile in profiles.items() if name not in roles]

    for profile in free():
        if profile.is_personal():
            give(profile.name, Role.IGNORE)
    for role, tests in GUESSES.items():
        if found := next((profile for test in tests for profile in free() if test(profile)), None):
            give(found.name, role)
    open_ended = [p for p in free() if not table.layout.is_closed(p.column.labels)]
    for profile in _texts(open_ended, has_text=Role.TEXT in roles.values()):
        give(profile.name, Role.TEXT)
    for profile in free():
        if profile.called("title") and profile.variety >= 0.5:
            give(profile.name, Role.TITLE if Role.TEXT in roles.values() else Role.TEXT)
    for profile in free():
        give(profile.name, Role.IGNORE if profile.holds_names() else Role.METADATA)
    return roles


def _texts(profiles: list[Profile], has_text: bool) -> list[Profile]:
    """The main text column and, in a survey, every question that is answered in free text."""
    candidates = [p for p in profiles if not p.called("reply") or p.is_question()]
    answers = [p for p in candidates if p.is_question() and p.is_free_text()]
    if has_text:
        return answers
    if named := [p for p in candidates if p.called("text")]:
        main = max(named, key=lambda p: (p.is_wordy, p.variety >= 0.5, p.words))
        if main.is_wordy or not any(p.is_free_text() for p in candidates) or not main.values:
            return [main, *answers]
    hinted = [p for p in candidates if p.called("about_text") and p.is_wordy and p.variety >= 0.5]
    if found := [p for p in candidates if p in answers or p in hinted]:
        return found
    others = [p for p in candidates if p.is_wordy and not p.called("title")]
    likely = [p for p in others if p.is_free_text()] or (others if len(others) == 1 else [])
    return sorted(likely or (candidates if len(profiles) == 1 else []), key=lambda p: p.words)[-1:]


def _resolve(table: Table, wanted: str) -> str:
    if any(column.name == wanted for column in table.columns):
        return wanted
    for column in table.columns:
        if " ".join(wanted.casefold().split()) in (name.casefold() for name in column.called()):
            return column.name
    raise FileProblem(f"There is no column '{wanted}'. {list_columns(table)}")
