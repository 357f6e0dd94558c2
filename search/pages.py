"""What the search page shows for a URL."""

import re
from dataclasses import dataclass
from typing import Any

from django.core.exceptions import BadRequest
from django.db.models import prefetch_related_objects
from django.http import QueryDict
from django.shortcuts import get_object_or_404

from feedback import filters
from feedback.attachments import texts
from feedback.importing.values import as_text
from feedback.limits import without_nul
from feedback.models import Attachment, Feedback
from feedback.serializers import METADATA
from search import backlog, deployments, highlighting, loaded, registration
from search.encoders import catalogue, hub
from search.encoders.splitting import Span
from search.query import retrieval
from search.query.options import Answer, Match, Mode, Options, Result
from search.query.thresholds import STRICTNESS
from search.selection import Selection
from search.serializers import (
    DEEPEST,
    ExportSerializer,
    MatchingSerializer,
    OptionsSerializer,
    QuerySerializer,
)
from workspaces.models import Workspace

PAGE_SIZE = 20
PREVIEW = 600
MODES = {
    Mode.HYBRID: "Meaning and exact words",
    Mode.SEMANTIC: "Meaning only",
    Mode.KEYWORD: "Exact words only",
}
LABELS = {
    "q": "Search",
    "offset": "Page",
    "since": "From",
    "until": "To",
    "rating_min": "Lowest rating",
    "rating_max": "Highest rating",
}


@dataclass(frozen=True)
class Row:
    record: Feedback
    span: Span
    query: str = ""
    result: Result | None = None
    duplicates: int = 0

    def pieces(self) -> list[highlighting.Piece]:
        return highlighting.words(self._passage().strip(), self.query)

    def has_more_after(self) -> bool:
        return bool(self.record.full_text[self.span[1] :].strip())

    def is_excerpt(self) -> bool:
        return self.has_more_before() or self.has_more_after()

    def has_more_before(self) -> bool:
        return bool(self.record.full_text[: self.span[0]].strip())

    def attachments(self) -> list[tuple[Attachment, float]]:
        """A recording that matched starts at the first word in common, or else with the passage."""
        pieces = highlighting.words(self._passage(), self.query)
        skipped = len(pieces[0].text) if len(pieces) > 1 and not pieces[0].marked else 0
        found = texts.located(self.record, self.span[0] + skipped)
        every = self.record.attachments.all()
        return [(each, found[1] if found and found[0] == each else 0) for each in every]

    def _passage(self) -> str:
        return self.record.full_text[self.span[0] : self.span[1]]


def search_page(workspace: Workspace, url: QueryDict, like: Feedback | None) -> dict[str, Any]:
    text = "" if like else without_nul(url.get("q", "")).strip()
    query = (QuerySerializer if text else OptionsSerializer).from_query(as_api_query(url))
    context = form(workspace, url) | progress(workspace) | {"q": text, "like": like}
    unread = deployments.unread(deployments.active(workspace))
    context |= {"unread": unread, "multilingual": catalogue.MULTILINGUAL}
    if not query.is_valid():
        return context | {"errors": errors(query)}
    options = query.options()
    if like:
        found = _found(retrieval.similar(like, options), "")
    elif text:
        found = _found(retrieval.search(workspace, query.validated_data["q"], options), text)
    else:
        found = _latest(workspace, options)
    prefetch_related_objects([row.record for row in found["rows"]], "attachments")
    return context | found | _paging(options, found["count"]) | {"options": options}


def selection(workspace: Workspace, url: QueryDict) -> Selection:
    """Everything that the search page with this address lists, on all its pages."""
    query, like = ExportSerializer.from_query(as_api_query(url)), url.get("like", "")
    if not query.is_valid() or (like and not like.isdecimal()):
        raise BadRequest
    record = get_object_or_404(workspace.feedback, pk=like[:18]) if like else None
    return Selection(workspace, query.options(), query.validated_data["q"], record)


def details(record: Feedback) -> list[tuple[str, str, bool]]:
    """Each of the record's own fields as text, and whether one can filter on it."""
    return [
        (name, as_text(value), isinstance(value, str | int | float) and 0 < len(str(value)) < 500)
        for name, value in sorted(record.metadata.items())
    ]


def progress(workspace: Workspace) -> dict[str, Any]:
    deployment = deployments.active(workspace)
    pending = backlog.unsearchable(workspace, deployment)
    return {
        "workspace": workspace,
        "status": backlog.status(workspace, deployment) if pending else None,
        "unread_files": workspace.attachments.filter(state="failed").count(),
        "failed": backlog.failures(deployment).count(),
        "download": None if deployment else _first_download(),
        "model_failure": (
            deployment.error if deployment else loaded.last_failure(registration.default_name())
        ),
    }


def _first_download() -> float | None:
    return hub.downloading.get(catalogue.MULTILINGUAL) or hub.downloading.get(
        registration.default_name()
    )


def as_api_query(url: QueryDict) -> QueryDict:
    query = url.copy()
    query["top_k"] = str(PAGE_SIZE)
    if url.get("field") and url.get("value"):
        query[f"{METADATA}{url['field']}"] = url.get("value", "")
    return query


def errors(query: MatchingSerializer) -> list[str]:
    return [
        f"{LABELS.get(name, name.replace('_', ' ').capitalize())}: {messages[0]}"
        for name, messages in query.errors.items()
    ]


def form(workspace: Workspace, url: QueryDict) -> dict[str, Any]:
    def choices(name: str, values: list[str]) -> dict[str, Any]:
        chosen = url.get(name, "")
        # A shared link's filter stays visible, even if no record has its value any more.
        missing = [chosen] if chosen and chosen not in values else []
        return {"name": name, "chosen": chosen, "values": values + missing}

    labels = ["category", "source", "language"]
    return {
        "url": url,
        "label_filters": [choices(n, filters.values_in_use(workspace, n)) for n in labels],
        "field_filter": choices("field", filters.metadata_names(workspace)),
        "carried": [(n, v) for n, v in url.items() if n.startswith((METADATA, "min_similarity"))],
        "groups": [
            (name, url[name], group.describe(workspace.pk, str(url[name])), _without(url, name))
            for name, group in filters.GROUPINGS.items()
            if re.fullmatch(group.pattern, url.get(name, ""))
        ],
        "modes": MODES.items(),
        "strictnesses": list(STRICTNESS),
    }


def _without(url: QueryDict, name: str) -> str:
    rest = url.copy()
    for each in [name, "offset"]:
        rest.pop(each, None)
    return rest.urlencode()


def _found(answer: Answer, text: str) -> dict[str, Any]:
    def row(result: Result) -> Row:
        span = result.span
        if result.match is Match.KEYWORD:
            span = highlighting.around_words(result.record.full_text, span, text)
        return Row(result.record, span, text, result, result.duplicates)

    return {
        "answer": answer,
        "count": answer.count,
        "rows": [row(result) for result in answer.results],
        "misses": [row(result) for result in answer.nearest_misses],
    }


def _latest(workspace: Workspace, options: Options) -> dict[str, Any]:
    every, page = Selection(workspace, options), slice(options.offset, options.offset + PAGE_SIZE)
    records = every.newest_first()
    if not options.collapse:
        return {
            "count": records.count(),
            "rows": [Row(each, (0, PREVIEW)) for each in records[page]],
        }
    kept = every.collapsed()
    shown = records.filter(pk__in=list(kept)[page])
    return {
        "count": len(kept),
        "rows": [Row(r, (0, PREVIEW), duplicates=kept[r.pk]) for r in shown],
    }


def _paging(options: Options, count: int) -> dict[str, Any]:
    after = options.offset + PAGE_SIZE
    return {
        "first": options.offset + 1,
        "last": min(after, count),
        "previous_offset": max(options.offset - PAGE_SIZE, 0) if options.offset else None,
        "next_offset": after if after < min(count, DEEPEST) else None,
    }
