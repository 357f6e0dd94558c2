"""Answers a search. The deployment is resolved once, so a query meets only its own vectors."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from feedback.models import Feedback
from search import backlog, deployments, loaded, wording
from search.encoders.spec import Ids, ModelError
from search.index import ids, spaces, words
from search.models import Deployment
from search.query.matching import AT_ONCE, Matcher
from search.query.options import Answer, Match, Mode, Options, Result
from workspaces.models import Workspace

MISSES = 3
NO_MODEL = "Search by meaning is not available just now"
NO_WORDS = "This record has no words to search by."
UNREADABLE = "The model cannot read this query, so these results contain it as typed."


def search(workspace: Workspace, text: str, options: Options) -> Answer:
    answer, results = _answer(workspace, text, options, like=None)
    return replace(answer, results=list(results))


def similar(record: Feedback, options: Options) -> Answer:
    answer, results = _answer(record.workspace, "", options, like=record)
    return replace(answer, results=list(results))


def stream(
    workspace: Workspace, text: str, options: Options, like: Feedback | None
) -> Iterator[Result]:
    """The results alone, with their records loaded a few at a time."""
    return _answer(workspace, text, options, like)[1]


def matching_ids(workspace: Workspace, text: str, options: Options) -> list[int]:
    """The same, without loading any record."""
    with suppress(ModelError):
        if (deployment := deployments.active(workspace)) and (space := spaces.of(deployment)).size:
            matcher = Matcher(space, loaded.encoder(deployment.version), text, options.filters)
            return [hit.record for hit, _ in matcher.rank(options).hits]
    return [result.record.pk for result in stream(workspace, text, options, None)]


def _answer(
    workspace: Workspace, text: str, options: Options, like: Feedback | None
) -> tuple[Answer, Iterator[Result]]:
    skip = np.array([like.pk] if like else [], np.int64)
    if like:
        text = like.full_text.strip()
        # A whole record is no query: its names and numbers are not what is being asked for.
        options = replace(options, mode=Mode.SEMANTIC) if options.mode is Mode.HYBRID else options
    deployment = deployments.active(workspace)
    answer = Answer(
        model=backlog.model_name(deployment),
        pending=backlog.unsearchable(workspace, deployment),
        min_similarity=options.min_similarity,
    )
    if like and not text:
        return replace(answer, notice=NO_WORDS), iter([])
    try:
        if deployment:
            return _with_model(deployment, text, options, skip, answer)
        if not workspace.feedback.exists():
            return answer, iter([])
        reason = ""
    except ModelError as error:
        reason = f" {error}"
    if like or options.min_similarity is not None:
        return replace(answer, notice=f"{NO_MODEL}.{reason}"), iter([])
    answer = replace(answer, notice=f"{NO_MODEL}, so these results match words only.{reason}")
    return _without_model(workspace, text, options, answer)


def _with_model(
    deployment: Deployment,
    text: str,
    options: Options,
    skip: Ids,
    answer: Answer,
) -> tuple[Answer, Iterator[Result]]:
    encoder = loaded.encoder(deployment.version)
    if not (space := spaces.of(deployment)).size:
        return answer, iter([])
    matcher = Matcher(space, encoder, text, options.filters, skip)
    ranking = matcher.rank(options)
    if not encoder.can_read(text):
        answer = replace(answer, notice=UNREADABLE)
    missed = not ranking.count.records and not answer.notice
    misses = list(matcher.results(matcher.nearest(MISSES))) if missed else []
    answer = replace(
        answer,
        min_similarity=ranking.threshold,
        count=ranking.count.records,
        count_is_estimate=ranking.count.is_estimate,
        nearest_misses=misses,
    )
    page = matcher.results(ranking.hits[options.offset : options.offset + options.top_k])
    return answer, (replace(r, duplicates=ranking.duplicates.get(r.record.pk, 0)) for r in page)


def _without_model(
    workspace: Workspace, text: str, options: Options, answer: Answer
) -> tuple[Answer, Iterator[Result]]:
    found = words.containing(workspace.pk, wording.terms(text), best_first=True)
    if options.filters:
        found = found[np.isin(found, ids.from_queryset(options.filters.apply(workspace)))]
    page = found[options.offset : options.offset + options.top_k].tolist()
    return replace(answer, count=len(found)), _unscored(workspace, page)


def _unscored(workspace: Workspace, page: list[int]) -> Iterator[Result]:
    for start in range(0, len(page), AT_ONCE):
        records = workspace.feedback.in_bulk(chunk := page[start : start + AT_ONCE])
        for record in filter(None, map(records.get, chunk)):
            yield Result(record, (0, len(record.full_text)), None, Match.KEYWORD)
