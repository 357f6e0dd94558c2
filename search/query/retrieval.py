"""Answers a search. The deployment is resolved once, so a query meets only its own vectors."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from core import ids
from core.api import PAGE_CHARACTERS
from core.arrays import Ids
from feedback.batches import batches
from feedback.models import Feedback
from search.embed import backlog
from search.encoders.spec import ModelError
from search.index.spaces import Space
from search.models import Deployment
from search.query import duplicates, parser
from search.query.lookups import Lookups
from search.query.matcher import Matcher
from search.query.options import Answer, Confidence, Match, Mode, Options, Result
from search.query.ranking import BATCH_SIZE, Ranking
from search.registry import deployments
from search.statements.tone import Tone
from workspaces.models import Workspace

MISSES = 3
NO_MODEL = "Search by meaning is not available just now"
NO_WORDS = "This record has no words to search by."
UNREADABLE = "The model cannot read this query, so these results contain it as typed."


def search(workspace: Workspace, text: str, options: Options) -> Answer:
    """Answer a query with one page of results."""
    answer, results = _answer(workspace, text, options, like=None)
    return _with_results(answer, results)


def similar(record: Feedback, options: Options) -> Answer:
    """Answer with one page of the records that are like this one."""
    answer, results = _answer(record.workspace, "", options, like=record)
    return _with_results(answer, results)


def stream(
    workspace: Workspace, text: str, options: Options, like: Feedback | None
) -> Iterator[Result]:
    """Yield the results alone, loaded a few at a time.

    One that is embedded again meanwhile stays.
    """
    return _answer(workspace, text, options, like, keeps_changed=True)[1]


def matching_ids(workspace: Workspace, text: str, options: Options) -> Ids:
    """Return the ids of all the matches, in no order, without loading any record."""
    with suppress(ModelError):
        if deployment := deployments.active(workspace):
            if not (space := Space(deployment)).size:
                return ids.NONE
            return Ranking(Matcher(space, text, options)).matches.records
    if options.min_similarity is not None:
        return ids.NONE
    return np.fromiter(_by_words(workspace, options.parse(text), options), np.int64)


def _with_results(answer: Answer, results: Iterator[Result]) -> Answer:
    """Return the answer with as many of the results as fit in one response."""
    page = batches(results, lambda each: each.record.characters(), sys.maxsize, PAGE_CHARACTERS)
    answer = replace(answer, results=next(page, []))
    if next(results, None):
        cut = f"Only {len(answer.results)} of these long records fit in one answer. Use offset."
        return replace(answer, notice=f"{answer.notice} {cut}".strip())
    return answer


def _answer(
    workspace: Workspace,
    text: str,
    options: Options,
    like: Feedback | None,
    keeps_changed: bool = False,
) -> tuple[Answer, Iterator[Result]]:
    skip = np.array([like.pk] if like else [], np.int64)
    if like:
        text = like.full_text.strip()
        # A whole record is no query: its names and numbers are not what is being asked for.
        mode = Mode.SEMANTIC if options.mode is Mode.HYBRID else options.mode
        options = replace(options, mode=mode, as_typed=True, reads_tone=False)
    deployment = deployments.active(workspace)
    chosen = options.filters.groups.get("tone")
    answer = Answer(
        model=backlog.model_name(deployment),
        pending=backlog.unsearchable(workspace, deployment),
        awaits_splitting=bool(deployment and deployment.awaits_splitting),
        query=parser.literal(text),
        min_similarity=options.min_similarity,
        tone=Tone(chosen) if chosen else None,
    )
    if like and not text:
        return replace(answer, notice=NO_WORDS), iter([])
    try:
        if deployment:
            return _with_model(deployment, text, options, skip, answer, keeps_changed)
        if not workspace.feedback.exists():
            return answer, iter([])
        reason = ""
    except ModelError as error:
        reason = f" {error}"
    if like or options.min_similarity is not None:
        return replace(answer, notice=f"{NO_MODEL}.{reason}"), iter([])
    answer = replace(answer, notice=f"{NO_MODEL}, so these results match words only.{reason}")
    found = _by_words(workspace, query := options.parse(text), options)
    page = list(found)[options.offset : options.offset + options.top_k]
    answer = replace(answer, query=query, count=len(found), clear_count=len(found))
    return answer, _unscored(workspace, page, found)


def _with_model(
    deployment: Deployment,
    text: str,
    options: Options,
    skip: Ids,
    answer: Answer,
    keeps_changed: bool,
) -> tuple[Answer, Iterator[Result]]:
    if not (space := Space(deployment)).size:
        return answer, iter([])
    ranking = Ranking(matcher := Matcher(space, text, options, skip))
    matches = ranking.matches
    has_misses = not len(matches.records) and matcher.is_readable and not matcher.query.looked_up
    answer = replace(
        answer,
        query=matcher.query,
        min_similarity=matcher.threshold,
        tone=matcher.tone,
        tones=ranking.tones(),
        count=len(matches.records),
        clear_count=int(matches.is_clear.sum()),
        nearest_misses=list(ranking.results(ranking.nearest(MISSES))) if has_misses else [],
        notice="" if matcher.is_readable else UNREADABLE,
    )
    return answer, ranking.results(ranking.page(), keeps_changed)


def _by_words(workspace: Workspace, query: parser.Query, options: Options) -> dict[int, int]:
    """Return the matches without a model, best first, each with its number of duplicates."""
    lookups = Lookups(workspace.pk, query)
    found, weights = lookups.by_words(query.looked_up or lookups.terms)
    found = found[np.lexsort((-found, -weights))]
    found = found[lookups.allowed(found) & options.filters.passes(workspace.pk, found)]
    if options.confidence is Confidence.LIKELY:
        return {}
    if options.collapse:
        return duplicates.collapse(workspace.pk, None, found)
    return dict.fromkeys(found.tolist(), 0)


def _unscored(workspace: Workspace, page: list[int], repeats: dict[int, int]) -> Iterator[Result]:
    for start in range(0, len(page), BATCH_SIZE):
        records = workspace.feedback.in_bulk(chunk := page[start : start + BATCH_SIZE])
        for record in filter(None, map(records.get, chunk)):
            span = 0, len(record.full_text)
            yield Result(record, span, None, Match.KEYWORD, duplicates=repeats[record.pk])
