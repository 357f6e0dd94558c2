"""Changes which statements a theme has: adds one by description, splits one, moves a statement."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from rest_framework.exceptions import ValidationError

from core import ids
from core.arrays import Ids, Vectors
from core.database import writing
from core.errors import Refused
from feedback.filters import Filters
from feedback.models import Feedback, fingerprint
from insights import labels, runs
from insights.algorithms import communities
from insights.models import NAME, Run, Theme
from insights.themes import assignment, edits, examples, naming, statements
from insights.themes.lens import Lens
from insights.themes.sorter import GATHERERS
from insights.themes.statements import Statements
from insights.themes.tree import Tree
from search.encoders.spec import ModelError
from search.index.spaces import Space
from search.models import Deployment
from search.query import retrieval
from search.query.options import Options, Result
from search.registry import deployments, encoder_cache
from search.statements import corrections
from workspaces.models import Workspace

# A described theme starts from so many of the best matches, with this share of the best's cosine.
SEEDS, NEARLY = 30, 0.75
MAX_SHAPED = 500
MIN_TO_SPLIT = 6
TOO_FEW = f"A theme needs {MIN_TO_SPLIT} different statements to be split."
# A theme is split by so many of its records, and the rest then go to the nearer half.
SPLIT_BY = 2_000


def add(workspace: Workspace, description: str, label: str = "", tone: str = "") -> Theme:
    """Makes a theme of the statements that best match a description, and queues its growing."""
    _check_room(workspace)
    with _model_errors_refused():
        seeds = _seeds(workspace, description, tone)
    with writing(workspace.pk):
        theme = workspace.themes.create(
            given_label=label or description[:1].upper() + description[1:NAME],
            tone=seeds[0].tone or "",
            is_shaped=True,
        )
        for each in seeds:
            record, (start, end) = each.record, each.span
            is_unchanged = workspace.feedback.filter(pk=record.pk, text_hash=record.text_hash)
            moved = record.moves.filter(statement_hash=fingerprint(record.full_text[start:end]))
            if is_unchanged.exists() and not moved.exists():
                _mention(record, start, end, theme)
        edits.recount_followed(workspace)
        runs.request(workspace, Run.Kind.THEMES)
    return theme


def _seeds(workspace: Workspace, description: str, tone: str) -> list[Result]:
    """Returns the matches of one tone that are nearly as close to the description as the best."""
    options = Options(top_k=SEEDS, filters=Filters(groups={"tone": tone} if tone else {}))
    answer = retrieval.search(workspace, description, options)
    matches = {(each.record.pk, *each.span): each for each in answer.results if each.tone}
    deployment, cosines = deployments.active(workspace), {}
    if deployment and matches:
        said = statements.read(deployment, np.unique([span[0] for span in matches]))
        lens = _lens(deployment, said)
        wanted = lens.project(encoder_cache.encoder(deployment.version).query(description))
        found = zip(said.spans(), lens.project(said.vectors) @ wanted, strict=True)
        cosines = {span: cosine for span, cosine in found if span in matches}
    if not cosines and answer.awaits_splitting:
        raise Refused("An admin must first have the records split, on the Models page.")
    if not cosines:
        raise Refused(answer.notice or "No feedback matches that. Say it as a customer would.")
    best = max(cosines.values())
    close = [
        matches[span] for span, cosine in cosines.items() if cosine >= min(NEARLY * best, best)
    ]
    [(commonest, _)] = Counter(each.tone for each in close).most_common(1)
    return [each for each in close if each.tone == commonest]


def _lens(deployment: Deployment, said: Statements) -> Lens:
    sorter = assignment.load_sorter(deployment)
    return sorter.lens if sorter else Lens.fit(said, examples.judge(deployment).centre)


@contextmanager
def _model_errors_refused() -> Iterator[None]:
    try:
        yield
    except ModelError as error:
        raise Refused(str(error)) from None


def split(theme: Theme) -> Theme:
    """Cuts a fine theme in two, and returns the new one, which is the smaller."""
    workspace, deployment = theme.workspace, deployments.active(theme.workspace)
    _check_room(workspace)
    if theme.is_broad or theme.merged_into_id or theme.found_label in GATHERERS:
        raise Refused("Only a fine theme with a subject of its own can be split.")
    if theme.pk in Tree(workspace.pk).taught:
        raise Refused("This theme has been taught, so your answers decide what is in it.")
    records = np.unique(np.fromiter(theme.mentions.values_list("feedback", flat=True), np.int64))
    if not deployment or not len(records):
        raise Refused(TOO_FEW)
    with _model_errors_refused():
        return _split(theme, deployment, records)


def _split(theme: Theme, deployment: Deployment, records: Ids) -> Theme:
    workspace, space = theme.workspace, Space(deployment)
    sample = statements.read(deployment, records[:: 1 + len(records) // SPLIT_BY])
    if len(set(sample.texts)) < MIN_TO_SPLIT:
        raise Refused(TOO_FEW)
    lens = _lens(deployment, sample)
    said, vectors, _ = _members(lens, theme, sample)
    if len(set(said.texts)) < MIN_TO_SPLIT or not (is_second := communities.halves(vectors)).any():
        raise Refused(TOO_FEW)
    centres = communities.centres(vectors, is_second.astype(int))
    found = naming.labels(
        deployment, lens, said, list(map(np.flatnonzero, [~is_second, is_second]))
    )
    leaving = []
    for start in range(0, len(records), SPLIT_BY):
        some = statements.read(deployment, records[start : start + SPLIT_BY])
        vectors, mentions = _members(lens, theme, some)[1:]
        leaving += mentions[(vectors @ centres.T).argmax(axis=1) == 1].tolist()
    with writing(workspace.pk):
        theme.refresh_from_db()
        new = Theme(workspace=workspace, tone=theme.tone, parent=theme.parent, aside=theme.aside)
        for half, phrases in zip([theme, new], found, strict=True):
            half.is_shaped, half.found_label, half.worded_label, half.summary = True, "", "", ""
            naming.give(half, list(filter(labels.checker_since(space), phrases)))
            half.save()
        theme.mentions.filter(pk__in=ids.subquery(leaving)).update(theme=new)
        for half in [theme, new]:
            best = half.mentions.order_by("-fit").values_list("id", flat=True)[:SEEDS]
            half.mentions.filter(pk__in=list(best)).update(is_anchor=True)
        edits.recount_followed(workspace)
    return new


def move(record: Feedback, start: int, theme_id: int | None) -> None:
    """Puts the statement that begins at `start` in a fine theme, or in none, for good."""
    workspace = record.workspace
    with writing(workspace.pk):
        record.refresh_from_db()
        said = corrections.statement_tones(record)
        if not (text := next((each.text for each in said if each.start == start), None)):
            raise ValidationError({"start": [str(corrections.NoSuchStatement())]})
        theme = workspace.themes.filter(pk=theme_id or 0, is_broad=False).first()
        if theme_id is not None and not theme:
            raise ValidationError({"theme": ["Choose one of the workspace's fine themes."]})
        record.moves.update_or_create(statement_hash=fingerprint(text), defaults={"theme": theme})
        for each in (each for each in said if each.text == text):
            _mention(record, each.start, each.end, theme)
        workspace.themes.filter(pk=theme_id or 0).update(is_shaped=True)
        edits.recount_followed(workspace)


def _mention(record: Feedback, start: int, end: int, theme: Theme | None) -> None:
    """Replaces the theme of a span. As an anchor, it draws statements that are like it."""
    record.mentions.filter(start__lt=end, end__gt=start).delete()
    if theme:
        record.mentions.create(start=start, end=end, theme=theme, fit=0, is_anchor=True)


def _members(lens: Lens, theme: Theme, said: Statements) -> tuple[Statements, Vectors, Ids]:
    """Returns those of the statements that are in the theme, their vectors and their mentions."""
    rows = theme.mentions.filter(feedback__in=ids.subquery(np.unique(said.records)))
    known = {(r, start): pk for r, start, pk in rows.values_list("feedback", "start", "id")}
    mentions = np.array([known.get(span[:2], 0) for span in said.spans()], np.int64)
    is_own = mentions > 0
    vectors = lens.view(said).vectors if is_own.any() else said.vectors
    return said.where(is_own), vectors[is_own], mentions[is_own]


def _check_room(workspace: Workspace) -> None:
    if workspace.themes.filter(is_shaped=True).count() >= MAX_SHAPED:
        raise Refused(f"A workspace can have {MAX_SHAPED} themes that were made by hand.")
