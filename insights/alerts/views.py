"""The pages for alerts and their channels."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from core.forms import posted_ids, problems_shown
from insights import groups, pages
from insights.alerts import subscriptions
from insights.alerts.serializers import ChannelSerializer
from insights.models import Alert
from insights.pages import Context
from jobs.submissions import once
from search.query.selection import Selection
from workspaces.models import Role
from workspaces.views import workspace_or_404, workspace_to_change


def alerts(request: HttpRequest, slug: str) -> HttpResponse:
    workspace = workspace_to_change(request, slug)
    if request.method == "POST":
        workspace.alerts.filter(pk__in=posted_ids(request, "dismiss")).update(is_dismissed=True)
        return redirect("overview" if "overview" in request.POST else "alerts", slug)

    def content(selection: Selection) -> Context:
        found = groups.alerts_among(selection).order_by("is_dismissed", "-id")
        return {"page": Paginator(found, 30).get_page(request.GET.get("page"))}

    return pages.show(request, workspace, "alerts", content)


@once
def channels(request: HttpRequest, slug: str) -> HttpResponse:
    workspace = workspace_or_404(request, slug, Role.ADMIN)
    if "remove" in request.POST:
        workspace.channels.filter(pk__in=posted_ids(request, "remove")).delete()
        return redirect("channels", slug)
    if request.method == "POST":
        with problems_shown(request):
            data = {
                "address": request.POST.get("address"),
                "events": request.POST.getlist("events"),
            }
            given = ChannelSerializer(data=data)
            given.is_valid(raise_exception=True)
            site = request.build_absolute_uri("/")
            subscriptions.add_channel(workspace, site, **given.validated_data)
            messages.success(request, "Alerts will be sent there from now on.")
            return redirect("channels", slug)
    context = {"workspace": workspace, "events": Alert.Kind.choices}
    return render(request, "insights/channels.html", context)
