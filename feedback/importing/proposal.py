"""Gives each column a role: a person's choice, else the layout's, else a guess."""

from collections.abc import Callable, Collection, Sequence

from feedback.importing import dates, names, sides, values
from feedback.importing.plan import MANY, Role, list_columns
from feedback.importing.profiles import LANGUAGE, UUID, Profile, is_rating
from feedback.importing.rounding import SCIENTIFIC
from feedback.importing.table import FileProblem, Row, Table

Pairs = Sequence[Sequence[str]]

# For each role, the tests that a column may pass, the most convincing first.
GUESSES: dict[Role, list[Callable[[Profile], bool]]] = {
    Role.ID: [
        lambda p: names.plain(p.name) == "external id",
        lambda p: p.called("id") and (p.variety > 0.5 or p.share(SCIENTIFIC.fullmatch) > 0),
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
    Role.SOURCE: [lambda p: p.called("source") and p.words < 5 and p.share(str.isdecimal) < 1],
}


def propose(
    table: Table, sample: list[Row], chosen: Pairs, remembered: Pairs, fixed: Collection[str] = ()
) -> dict[str, str]:
    """Each column's role. Those in `fixed` go only to chosen and remembered columns."""
    profiles = {
        column.name: Profile(
            column, [text for row in sample if (text := values.tidy(row.cells.get(column.name)))]
        )
        for column in table.columns
    }
    roles = {_resolve(table, wanted): role for wanted, role in chosen}
    text_is_chosen = Role.TEXT in roles.values()

    def assign(column: str, role: str) -> None:
        is_text = role in (Role.TEXT, Role.TITLE)
        if (role in MANY or role not in roles.values()) and not (is_text and text_is_chosen):
            roles.setdefault(column, role)

    def give(column: str, role: str) -> None:
        if role not in fixed:
            assign(column, role)

    def free() -> list[Profile]:
        return [profile for name, profile in profiles.items() if name not in roles]

    for column, role in remembered:
        assign(_resolve(table, column), role)
    for name, profile in profiles.items():
        known = table.layout.role_of(profile.column.called())
        # A survey's text box may ask for an e-mail address or a number.
        doubtful = known == Role.TEXT and table.layout.header_rows > 1
        if known == Role.TEXT and table.layout.one_text and Role.TEXT in roles.values():
            continue
        if known and not (doubtful and (profile.is_personal() or not profile.is_wordy)):
            give(name, known)
    if side := _side(table, free(), list(profiles.values()), sample):
        give(side, Role.SIDE)
    has_header = not all(column.is_unnamed for column in table.columns)
    for profile in free():
        is_index = has_header and profile.column in table.columns[:2] and profile.is_index()
        if is_index or profile.is_personal():
            give(profile.name, Role.IGNORE)
    for role, tests in GUESSES.items():
        if found := _guess(role, tests, free()):
            give(found.name, role)
    for profile in free():
        if profile.holds_people():
            give(profile.name, Role.IGNORE)

    open_ended = [p for p in free() if not table.layout.is_closed(p.column.labels)]
    if table.layout.one_text:
        open_ended = [p for p in open_ended if p.called("text")]
    has_text, has_agents = (
        Role.TEXT in roles.values(),
        any(p.called("assignee") for p in profiles.values()),
    )
    for profile in (
        _texts(open_ended, has_text, has_agents) if has_header else _unnamed_texts(open_ended)
    ):
        give(profile.name, Role.TEXT)
    for profile in free():
        if profile.called("title") and profile.variety >= 0.5:
            give(profile.name, Role.TITLE if Role.TEXT in roles.values() else Role.TEXT)
    for profile in free():
        give(profile.name, Role.IGNORE if profile.holds_names() else Role.METADATA)
    if Role.TEXT not in roles.values() and table.layout.one_text and not chosen:
        # A help desk may export subjects alone.
        return {name: Role.TEXT if role == Role.TITLE else role for name, role in roles.items()}
    return roles


def _guess(
    role: Role, tests: list[Callable[[Profile], bool]], free: list[Profile]
) -> Profile | None:
    found = (profile for test in tests for profile in free if test(profile))
    if role == Role.ID:  # A filled id is better than a more convincing one that is empty.
        return max(
            found, key=lambda p: (bool(p.values), p.called("id"), len(p.values)), default=None
        )
    return next(found, None)


def _side(table: Table, free: list[Profile], every: list[Profile], sample: list[Row]) -> str | None:
    """The column that says whether a customer or the company wrote the row."""
    in_conversation = any(p.called("conversation") for p in every)
    ratings = [p.name for p in every if p.called("rating") and p.share(is_rating) > 0.5]
    for profile in sorted(free, key=lambda p: p.called("perhaps_side")):
        if not table.layout.verbatim and sides.tells(profile.name, profile.values, in_conversation):
            name = profile.name
            ours = [
                row for row in sample if sides.is_company(name, values.tidy(row.cells.get(name)))
            ]
            # The rating of an outbound call, and the comment beside it, are still the customer's.
            rated = sum(
                any(is_rating(values.tidy(row.cells.get(c))) for c in ratings) for row in ours
            )
            if in_conversation or rated <= len(ours) / 2:
                return name
    return None


def _texts(profiles: list[Profile], has_text: bool, has_agents: bool) -> list[Profile]:
    """The main text column and, in a survey, every question that is answered in free text."""
    candidates = _customers(profiles)
    answers = [p for p in candidates if p.is_question() and p.is_free_text()]
    if has_text:
        return answers

    def is_customers(profile: Profile) -> bool:
        opens = has_agents and profile.called("opening") and profile.is_free_text()
        return opens or (
            profile.called("customers_text") and profile.is_wordy and profile.variety >= 0.5
        )

    if named := [p for p in candidates if p.called("text") or (is_customers(p) and p.words >= 3)]:
        main = max(named, key=lambda p: (p.is_wordy, p.variety >= 0.5, is_customers(p), p.words))
        if main.is_wordy or not any(p.is_free_text() for p in candidates) or not main.values:
            return [main, *answers]
    hinted = [p for p in candidates if p.called("about_text") and p.is_wordy and p.variety >= 0.5]
    if found := [p for p in candidates if p in answers or p in hinted]:
        return found
    others = [p for p in candidates if p.is_wordy and not p.called("title")]
    likely = [p for p in others if p.is_free_text()] or (others if len(others) == 1 else [])
    return sorted(likely or (candidates if len(profiles) == 1 else []), key=lambda p: p.words)[-1:]


def _customers(profiles: list[Profile]) -> list[Profile]:
    """The columns that the company did not write."""
    candidates = [p for p in profiles if not p.is_agents()]
    # A survey asks the same few questions over and over; customers each ask their own.
    asking = ["request", "customers_text", "text"]
    has_requests = any(
        any(map(p.called, asking))
        and not p.called("answer")
        and p.is_free_text()
        and p.variety > 0.8
        for p in candidates
    )
    return [p for p in candidates if not (has_requests and p.called("answer"))]


def _unnamed_texts(profiles: list[Profile]) -> list[Profile]:
    """With no header to go by, every column of free text, so that no answer is lost."""
    varied = [p for p in profiles if p.is_wordy and p.variety >= 0.8 and p.words >= 2]
    answers = [p for p in varied if p.share(str.istitle) < 0.8]
    main = _texts([p for p in profiles if not p.holds_names()] or profiles, False, False)
    return [*main, *(p for p in answers if p not in main)]


def _resolve(table: Table, wanted: str) -> str:
    if any(column.name == wanted for column in table.columns):
        return wanted
    for column in table.columns:
        if " ".join(wanted.casefold().split()) in (name.casefold() for name in column.called()):
            return column.name
    raise FileProblem(f"There is no column '{wanted}'. {list_columns(table)}")
