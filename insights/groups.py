"""Themes, topics and the rest as search filters, which is how each leads to its records."""

from collections.abc import Callable
from typing import Any

from django.db.models import Count, Exists, Max, Min, OuterRef, Q, QuerySet
from django.db.models.expressions import RawSQL

from feedback.filter_types import Grouping
from feedback.models import Feedback
from insights import highlights
from insights.models import Alert, Issue, Tag, Theme, Topic
from insights.themes import membership
from search.query.selection import Selection
from workspaces.models import Workspace

ID = "[0-9]{1,18}"
MAX_CORNERS = 60


def _theme(workspace_id: int, value: str) -> Q:
    return membership.condition(workspace_id, int(value))


def _topic(workspace_id: int, value: str) -> Q:
    topics = Topic.objects.filter(workspace=workspace_id, pk=value)
    if theme_id := topics.values_list("theme", flat=True).first():
        return membership.condition(workspace_id, theme_id)
    return Q(tags__topic=value, tags__likelihood__gte=Tag.MATCH)


def _area(workspace_id: int, value: str) -> Q:
    """Return the condition that a record lies inside an outline on the map.

    A point does if a line from it crosses the outline an odd number of times.
    """
    numbers = list(map(int, value.split("_")))
    corners = list(zip(numbers[::2], numbers[1::2], strict=True))
    crossings = [
        f"CASE WHEN ({ay} > y) != ({by} > y) AND x < {ax} + (y - {ay}) * {(bx - ax) / (by - ay):f} "
        "THEN 1 ELSE 0 END"
        for (ax, ay), (bx, by) in zip(corners, corners[1:] + corners[:1], strict=True)
        if ay != by
    ]
    sql = f"""SELECT feedback_id FROM insights_placement
        WHERE workspace_id = %s AND ({" + ".join(crossings) or 0}) & 1 = 1"""
    return Q(pk__in=RawSQL(sql, [workspace_id]))


def issues_among(workspace: Workspace, records: QuerySet[Feedback]) -> QuerySet[Issue]:
    """Return the issues that have any of these records, each with its size and dates among them."""
    dates = "records__submitted_at"
    found = workspace.issues.filter(records__in=records).order_by("-id")
    return found.annotate(size=Count("records"), first_seen=Min(dates), last_seen=Max(dates))


def alerts_among(selection: Selection) -> QuerySet[Alert]:
    """Return the alerts that have any of the selection's records, newest first."""
    linked = Alert.records.through.objects.filter(feedback__in=selection.records())
    alerts = selection.workspace.alerts.filter(Exists(linked.filter(alert=OuterRef("pk"))))
    return (
        alerts.select_related("theme", "topic", "issue", "workspace")
        .prefetch_related("matched")
        .order_by("-id")
    )


def _named(model: Any, prefix: str) -> Callable[[int, str], str]:
    def describe(workspace_id: int, value: str) -> str:
        found = model.objects.filter(workspace=workspace_id, pk=value).first()
        return f"{prefix}{found}" if found else f"{prefix}no longer exists"

    return describe


ALL = {
    "theme": Grouping(
        "A theme's id.", ID, _theme, _named(Theme, "Theme: "), statements=highlights.in_theme
    ),
    "topic": Grouping(
        "A tracked topic's id.",
        ID,
        _topic,
        _named(Topic, "Topic: "),
        statements=highlights.in_topic,
    ),
    "issue": Grouping(
        "An emerging issue's id.", ID, lambda _, value: Q(issues=value), _named(Issue, "Issue: ")
    ),
    "alert": Grouping("An alert's id.", ID, lambda _, value: Q(alerts=value), _named(Alert, "")),
    "area": Grouping(
        "An outline on the map, as x_y_x_y and so on.",
        f"[0-9]{{1,5}}_[0-9]{{1,5}}(_[0-9]{{1,5}}_[0-9]{{1,5}}){{2,{MAX_CORNERS - 1}}}",
        _area,
        lambda *_: "An area of the map",
    ),
}
