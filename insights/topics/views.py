"""The pages for tracked topics."""

from typing import cast

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from core.forms import problems_shown
from insights import pages
from insights.algorithms.boundary import ENOUGH_MARKS
from insights.models import Run, Topic
from insights.pages import Context
from insights.topics import edits, learner, tagger
from insights.topics.serializers import (
    NewTopicSerializer,
    TopicChangeSerializer,
    TopicMarkSerializer,
    is_savable_filter,
)
from insights.trends import series
from insights.trends.subjects import Breakdown
from jobs.submissions import once
from search.encoders.spec import ModelError
from search.query.selection import Selection
from search.registry import deployments
from search.web import pages as search_pages
from workspaces.models import Role
from workspaces.views import workspace_or_404, workspace_to_change


@once
def topics(request: HttpRequest, slug: str) -> HttpResponse:
    workspace = workspace_to_change(request, slug)
    if request.method == "POST":
        query = search_pages.as_api_query(request.GET)
        filters = {
            name: value for name, value in query.items() if value and is_savable_filter(name)
        }
        with problems_shown(request):
            given = NewTopicSerializer(data={"q": request.POST.get("q", ""), "filters": filters})
            given.is_valid(raise_exception=True)
            created = edits.create_topic(workspace, **given.validated_data)
            return redirect("teach", slug, created.pk)
        return redirect("topics", slug)

    def content(selection: Selection) -> Context:
        rows = Breakdown(selection).topics()
        return {"topics": [(each, tagger.tally(cast(Topic, each.group))) for each in rows]}

    is_counting = workspace.runs.unfinished().filter(kind=Run.Kind.TOPICS).exists()
    return pages.show(
        request, workspace, "topics", content, Run.Kind.TOPICS if is_counting else None
    )


def topic(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    workspace = workspace_to_change(request, slug)
    shown = get_object_or_404(workspace.topics, pk=pk)
    if "delete" in request.POST:
        shown.delete()
        messages.success(request, "The topic has been deleted. Its records stay.")
        return redirect("topics", slug)
    if request.method == "POST":
        with problems_shown(request):
            data = {"name": request.POST.get("name"), "alerts_on_match": "alerts" in request.POST}
            given = TopicChangeSerializer(data=data)
            given.is_valid(raise_exception=True)
            edits.edit_topic(shown, given.validated_data)
            messages.success(request, "Saved.")
        return redirect(shown)

    def content(selection: Selection) -> Context:
        own = selection.within("topic", pk)
        return {
            "topic": shown,
            "tally": tagger.tally(shown, selection.records()),
            "count": own.records().count(),
            "series": series.compute(own),
            "quotes": own.newest_first()[:5],
        }

    return pages.show(
        request, workspace, "topic", content, Run.Kind.TOPICS if shown.is_counting else None
    )


def teach(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    workspace = workspace_or_404(request, slug, Role.EDITOR)
    shown = get_object_or_404(workspace.topics, pk=pk)
    if request.method == "POST":
        if not (given := TopicMarkSerializer(data=request.POST.dict())).is_valid():
            raise BadRequest
        if record := workspace.feedback.filter(pk=given.validated_data["feedback"]).first():
            learner.mark(shown, record, given.validated_data["match"])
        return redirect(request.get_full_path())
    skipped = request.GET.get("skip", "")
    skip = min(int(skipped[:3]), 100) if skipped.isdecimal() else 0
    context = {"workspace": workspace, "topic": shown, "tally": tagger.tally(shown)}
    context |= {
        "enough": ENOUGH_MARKS,
        "skip": skip + 1,
        "last": shown.marks.order_by("id").last(),
    }
    try:
        if deployment := deployments.active(workspace):
            context["record"] = next(
                iter(learner.questions(shown, deployment, skip + 1)[skip:]), None
            )
    except ModelError as error:
        context["problem"] = str(error)
    return render(request, "insights/teach.html", context)
