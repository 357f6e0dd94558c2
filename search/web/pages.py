"""What the search page shows for a URL."""

import re
from typing import Any

from django.core.exceptions import BadRequest
from django.db.models import prefetch_related_objects
from django.http import QueryDict
from django.shortcuts import get_object_or_404
from django.urls import reverse

from feedback import field_names, filters, metadata
from feedback.importing.values import as_text
from feedback.limits import without_nul
from feedback.metadata import METADATA
from feedback.models import Feedback
from search.embed import backlog
from search.encoders import catalogue, hub
from search.encoders.chunker import Span
from search.query import retrieval
from search.query.options import Answer, Mode, Options, Result
from search.query.selection import Selection
from search.query.thresholds import STRICTNESS
from search.registry import deployments, model_versions
from search.statements.filters import ANY, NAMES
from search.web.rows import Row
from search.web.serializers import (
    MAX_OFFSET,
    ExportSerializer,
    MatchingSerializer,
    OptionsSerializer,
    QuerySerializer,
)
from workspaces.models import Workspace

PAGE_SIZE = 20
MODES = {
    Mode.HYBRID: "Meaning and exact words",
    Mode.SEMANTIC: "Meaning only",
    Mode.KEYWORD: "Exact words only",
}
LABELS = {"q": "Search", "offset": "Page"} | {n: each.label for n, each in filters.FILTERS.items()}


def search_page(workspace: Workspace, url: QueryDict, like: Feedback | None) -> dict[str, Any]:
    """Return the search page's context: a search, "more like this", or the latest records."""
    text = "" if like else without_nul(url.get("q", "")).strip()
    query = (QuerySerializer if text else OptionsSerializer).from_query(as_api_query(url))
    context = form(workspace, url) | progress(workspace) | {"q": text, "like": like}
    unread = deployments.unread(deployment := deployments.active(workspace))
    context |= {"unread": unread, "multilingual": catalogue.MULTILINGUAL}
    context["awaits_splitting"] = bool(deployment and deployment.awaits_splitting)
    if not query.is_valid():
        return context | {"errors": errors(query)}
    options = query.options()
    if like:
        found = _answer_context(retrieval.similar(like, options), marks_words=False)
    elif text:
        found = _answer_context(retrieval.search(workspace, query.validated_data["q"], options))
    else:
        found = _latest_context(workspace, options)
    prefetch_related_objects([row.record for row in found["rows"]], "attachments")
    if answer := found.get("answer"):
        found["tone_links"] = _tone_links(answer)
    context["is_preparing"] = bool(context["status"]) and not context["is_splitting"]
    return context | found | _paging(options, found["count"]) | {"options": options}


def selection(workspace: Workspace, url: QueryDict) -> Selection:
    """Return everything that the search page with this address lists, on all its pages."""
    query, like = ExportSerializer.from_query(as_api_query(url)), url.get("like", "")
    if not query.is_valid() or (like and not like.isdecimal()):
        raise BadRequest
    record = get_object_or_404(workspace.feedback, pk=like[:18]) if like else None
    return Selection(workspace, query.options(), query.validated_data["q"], record)


def address(slug: str, url: QueryDict) -> str:
    """Return the address of the search page from which an export or a change was asked for."""
    rest = url.copy()
    for name in ["offset", "format"]:
        rest.pop(name, None)
    like = rest.pop("like", [""])[0]
    path = reverse("similar", args=[slug, like]) if like else reverse("search", args=[slug])
    return f"{path}?{rest.urlencode()}"


def details(record: Feedback) -> list[tuple[str, list[tuple[str, bool]]]]:
    """Return each of the record's own fields with its values, and whether each can be a filter."""
    return [
        (name, [(each, True) for each in metadata.values_in(value)] or [(as_text(value), False)])
        for name, value in sorted(record.metadata.items())
    ]


def progress(workspace: Workspace) -> dict[str, Any]:
    """Return the context of the notice about records that cannot be searched yet."""
    deployment = deployments.active(workspace)
    pending = backlog.unsearchable(workspace, deployment)
    return {
        "workspace": workspace,
        "status": backlog.status(workspace, deployment) if pending else None,
        "unread_files": workspace.attachments.filter(state="failed").count(),
        "failed": backlog.failures(deployment).count(),
        "is_splitting": bool(pending and deployment and backlog.is_splitting(deployment)),
        "download": None if deployment else _first_download(),
        "model_failure": (deployment.error if deployment else deployments.first_model_error()),
    }


def _first_download() -> float | None:
    return hub.downloading.get(catalogue.MULTILINGUAL) or hub.downloading.get(
        model_versions.default_name()
    )


def as_api_query(url: QueryDict) -> QueryDict:
    """Return a page's query string as the API would take it."""
    query = url.copy()
    query["top_k"] = str(PAGE_SIZE)
    if url.get("field") and url.get("value"):
        query[f"{METADATA}{url['field']}"] = url.get("value", "")
    return query


def errors(query: MatchingSerializer) -> list[str]:
    """Return a labelled message for each invalid parameter."""
    return [
        f"{LABELS.get(name, name.replace('_', ' ').capitalize())}: {messages[0]}"
        for name, messages in query.errors.items()
    ]


def form(workspace: Workspace, url: QueryDict) -> dict[str, Any]:
    """Return the context of the filters' form, filled in from the URL."""
    return {
        "url": url,
        "label_filters": [
            _select(url, name, each.label, each.choices(workspace))
            for name, each in filters.FILTERS.items()
            if each.choices
        ],
        "input_filters": [
            {"name": name, "value": url.get(name, ""), "filter": each}
            for name, each in filters.FILTERS.items()
            if not each.choices
        ],
        "field_filter": _select(url, "field", "Other field", field_names.offered(workspace)),
        "carried": [(n, v) for n, v in url.items() if n.startswith((METADATA, "min_similarity"))],
        "groups": [
            (name, value, group.describe(workspace.pk, value), _without(url, name, value))
            for name, group in filters.GROUPINGS.items()
            for value in _values(url, name)
            if group.is_repeatable and re.fullmatch(group.pattern, value)
        ],
        "tones": NAMES.items(),
        "hidden": [(n, url[n]) for n in ["confidence", "as_typed"] if url.get(n)],
        "modes": MODES.items(),
        "strictnesses": list(STRICTNESS),
    }


def _select(url: QueryDict, name: str, label: str, values: list[str]) -> dict[str, Any]:
    chosen = url.get(name, "")
    # A shared link's filter stays visible, even if no record has its value any more.
    if chosen and chosen not in values:
        values = [*values, chosen]
    return {"name": name, "label": label, "chosen": chosen, "values": values}


def _values(url: QueryDict, name: str) -> list[str]:
    return list(dict.fromkeys(each for value in url.getlist(name) for each in value.split(",")))


def _without(url: QueryDict, name: str, value: str) -> str:
    rest = url.copy()
    rest.setlist(name, [each for each in _values(url, name) if each != value])
    rest.pop("offset", None)
    return rest.urlencode()


def _tone_links(answer: Answer) -> list[tuple[str, str, int | None, bool]]:
    """Return each tone's value, name and count, and whether it is the one applied."""
    return [
        (tone, name, answer.tones.get(tone), tone == (answer.tone or ANY))
        for tone, name in ({ANY: "All"} | NAMES).items()
    ]


def _answer_context(answer: Answer, marks_words: bool = True) -> dict[str, Any]:
    subject = answer.query.subject if marks_words else ""

    def row(result: Result) -> Row:
        return Row(result.record, result.span, subject, result, result.duplicates)

    return {
        "answer": answer,
        "count": answer.count,
        "likely_count": answer.likely_count,
        "rows": [row(result) for result in answer.results],
        "misses": [row(result) for result in answer.nearest_misses],
    }


def _latest_context(workspace: Workspace, options: Options) -> dict[str, Any]:
    every, page = Selection(workspace, options), slice(options.offset, options.offset + PAGE_SIZE)
    facts = every.unfolded().facts
    kept = every.collapsed(facts) if options.collapse else {}
    shown = every.load(list(kept)[page] if options.collapse else facts.newest(page.stop)[page])
    spans = _group_spans(workspace, options, [record.pk for record in shown])
    return {
        "count": len(kept) if options.collapse else facts.size,
        "rows": [Row(r, spans.get(r.pk), duplicates=kept.get(r.pk, 0)) for r in shown],
    }


def _group_spans(workspace: Workspace, options: Options, records: list[int]) -> dict[int, Span]:
    """Return the statement for which each record is listed. Of several groups, the last decides."""
    spans: dict[int, Span] = {}
    for name, values in options.filters.groups.items():
        if find := filters.GROUPINGS[name].statements:
            for value in values.split(","):
                spans |= find(workspace.pk, value, records)
    return spans


def _paging(options: Options, count: int) -> dict[str, Any]:
    after = options.offset + PAGE_SIZE
    return {
        "first": options.offset + 1,
        "last": min(after, count),
        "previous_offset": max(options.offset - PAGE_SIZE, 0) if options.offset else None,
        "next_offset": after if after < min(count, MAX_OFFSET) else None,
    }
