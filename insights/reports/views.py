"""The first page of a workspace, which is its report."""

from django.http import HttpRequest, HttpResponseBase, QueryDict
from django.shortcuts import render
from django.utils import timezone

from insights import groups, pages
from insights.models import Run
from insights.reports import contents, fields, files, layout, spans
from insights.reports.contents import Report
from insights.reports.serializers import EVERYTHING, ReportQuerySerializer
from search.web import pages as search_pages
from workspaces.views import workspace_or_404

SHOWN = 6
PERIODS = {"7": "7 days", "30": "30 days", "90": "90 days", "": "All time"}


def overview(request: HttpRequest, slug: str) -> HttpResponseBase:
    workspace = workspace_or_404(request, slug)
    parameters = search_pages.as_api_query(request.GET)
    if not (query := ReportQuerySerializer.from_query(parameters)).is_valid():
        context = search_pages.form(workspace, request.GET) | {"workspace": workspace}
        context |= {"errors": search_pages.errors(query), "hides_match_options": True}
        return render(request, "reports/page.html", context, status=400)
    if format := query.validated_data.get("format"):
        site = request.build_absolute_uri("/")
        return files.download(contents.build(workspace, parameters, site), format)
    report = contents.build(workspace, parameters)
    selection = report.scope.selection
    context = layout.context(report) | _controls(report, request.GET)
    context |= pages.progress(workspace, Run.Kind.THEMES)
    context["alerts"] = groups.alerts_among(selection).filter(is_dismissed=False)[:SHOWN]
    context["latest"] = [] if report.sections_to_read else selection.newest_first()[:SHOWN]
    context["is_empty"] = not report.scope.size and not workspace.feedback.exists()
    return render(request, "reports/page.html", context)


def _controls(report: Report, url: QueryDict) -> pages.Context:
    """Returns what the choices of period, filters and field need."""
    workspace, filters, selection = report.workspace, report.scope.filters, report.scope.selection
    shown, undated = url.copy(), filters.copy()
    for name in ["since", "until"]:
        shown[name] = filters.get(name, "")
        undated.pop(name, None)
    last = spans.last_day(workspace)
    has_dates = url.get("since") or url.get("until")
    return search_pages.form(workspace, shown) | {
        "options": selection.options,
        "q": selection.text,
        "hides_match_options": True,
        "periods": [
            (days or None, name, days == url.get("days", "") and not has_dates)
            for days, name in (PERIODS.items() if last else [])
        ],
        "ends_early": last if last and last < timezone.localdate() else None,
        "fields": [(name, fields.label(name)) for name in fields.offered(workspace)],
        "others": [(n, v) for n, values in url.lists() for v in values if n != "by"],
        "undated": undated.urlencode(),
        "everything": EVERYTHING,
    }
