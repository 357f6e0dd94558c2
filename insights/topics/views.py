"""The pages for followed topics."""

from typing import Any, NamedTuple, cast

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from rest_framework.serializers import Serializer

from core.api import validated
from core.forms import problems_shown
from insights import pages
from insights.algorithms.boundary import ENOUGH_MARKS
from insights.models import Run, Topic
from insights.pages import Context
from insights.topics import checks, edits, learner, tagger
from insights.topics.learner import Question
from insights.topics.serializers import (
    AnswerSerializer,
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
from search.statements import splitter
from search.web import pages as search_pages
from workspaces.models import Role, Workspace
from workspaces.views import workspace_or_404, workspace_to_change

# A question shows so many characters on each side of its statement.
REACH = 2_500


class Piece(NamedTuple):
    """A statement of the record that is asked about, and the space before it."""

    gap: str
    text: str
    start: int
    is_asked: bool


@once
def topics(request: HttpRequest, slug: str) -> HttpResponse:
    workspace = workspace_to_change(request, slug)
    if request.method == "POST":
        with problems_shown(request, ModelError):
            return _follow(request, workspace)
        return redirect("topics", slug)

    def content(selection: Selection) -> Context:
        order = Topic.Status.values
        rows = [(each, cast(Topic, each.group)) for each in Breakdown(selection).topics()]
        rows.sort(key=lambda row: order.index(row[1].status))
        return {
            "topics": [(each, tagger.teaching(own), checks.estimate(own)) for each, own in rows]
        }

    is_counting = workspace.runs.unfinished().filter(kind=Run.Kind.TOPICS).exists()
    return pages.show(
        request, workspace, "topics", content, Run.Kind.TOPICS if is_counting else None
    )


def topic(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    workspace = workspace_to_change(request, slug)
    shown = get_object_or_404(workspace.topics, pk=pk)
    if "delete" in request.POST:
        edits.unfollow(shown)
        messages.success(request, "It is no longer followed. Its records stay.")
        return redirect(shown.theme) if shown.theme else redirect("topics", slug)
    if request.method == "POST":
        with problems_shown(request):
            data = request.POST.dict() | {"alerts_on_match": "alerts" in request.POST}
            given = TopicChangeSerializer(data=data, context={"workspace": workspace})
            edits.edit_topic(shown, validated(given))
            messages.success(request, "Saved.")
        return redirect(shown.theme or shown)
    if shown.theme:
        query = request.GET.urlencode()
        return redirect(shown.theme.get_absolute_url() + (f"?{query}" if query else ""))

    def content(selection: Selection) -> Context:
        own, breakdown = selection.within("topic", pk), Breakdown(selection)
        subject = breakdown.topic(shown)
        return follow_context(shown) | {
            "subject": subject,
            "series": series.compute(own),
            "quotes": breakdown.quotes([subject], 5)[pk],
        }

    return pages.show(
        request, workspace, "topic", content, Run.Kind.TOPICS if shown.is_counting else None
    )


def follow_context(topic: Topic) -> Context:
    """Returns what `insights/follow.html` needs."""
    return {
        "topic": topic,
        "tally": tagger.tally(topic),
        "check": checks.Check(topic),
        "owners": edits.possible_owners(topic.workspace),
        "statuses": Topic.Status.choices,
        "enough_marks": ENOUGH_MARKS,
        "enough_answers": checks.ENOUGH_ANSWERS,
    }


def teach(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    workspace = workspace_or_404(request, slug, Role.EDITOR)
    shown = get_object_or_404(workspace.topics, pk=pk)
    if request.method == "POST":
        given = _posted(request, TopicMarkSerializer)
        if record := workspace.feedback.filter(pk=given["feedback"]).first():
            with problems_shown(request):
                learner.mark(shown, record, given["match"], given["start"])
        return redirect(request.get_full_path())
    skipped = request.GET.get("skip", "")
    skip = min(int(skipped[:3]), 100) if skipped.isdecimal() else 0
    context = {
        "workspace": workspace,
        "topic": shown,
        "tally": tagger.teaching(shown),
        "enough": ENOUGH_MARKS,
        "skip": skip + 1,
        "last": shown.marks.order_by("id").values_list("feedback", flat=True).last(),
    }
    try:
        deployment = deployments.active(workspace)
        if asked := deployment and learner.questions(shown, deployment, skip + 1)[skip:]:
            context |= _question_context(asked[0])
    except ModelError as error:
        context["problem"] = str(error)
    return render(request, "insights/teach.html", context)


def check(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    workspace = workspace_or_404(request, slug, Role.EDITOR)
    shown = get_object_or_404(workspace.topics, pk=pk)
    if request.method == "POST":
        with problems_shown(request, ModelError):
            if "feedback" not in request.POST:
                checks.start(shown, again="again" in request.POST)
            else:
                given = _posted(request, AnswerSerializer)
                if record := workspace.feedback.filter(pk=given["feedback"]).first():
                    checks.answer(shown, record, given["match"])
        return redirect(request.path)
    state = checks.Check(shown)
    context = {
        "workspace": workspace,
        "topic": shown,
        "check": state,
        "last": state.last_answered,
        "least": checks.MIN_ANSWERS,
        "enough": checks.ENOUGH_ANSWERS,
    }
    if state.question:
        context |= _question_context(state.question)
    return render(request, "insights/check.html", context)


def _follow(request: HttpRequest, workspace: Workspace) -> HttpResponse:
    """Follows the posted theme or search, and leads on to the page that `then` names."""
    context, then = {"workspace": workspace}, request.POST.get("then")
    if "theme" in request.POST:
        given = NewTopicSerializer(data={"theme": request.POST["theme"]}, context=context)
        followed, _ = edits.follow_theme(**validated(given))
    else:
        query = search_pages.as_api_query(request.GET)
        filters = {
            name: value for name, value in query.items() if value and is_savable_filter(name)
        }
        data = {"q": request.POST.get("q", ""), "filters": filters}
        given = NewTopicSerializer(data=data, context=context)
        followed, then = edits.create_topic(workspace, **validated(given)), then or "teach"
    if then == "check":
        checks.start(followed)
    if then in ("teach", "check"):
        return redirect(then, workspace.slug, followed.pk)
    return redirect(followed.theme or followed)


def _posted(request: HttpRequest, serializer: type[Serializer[Any]]) -> dict[str, Any]:
    if not (given := serializer(data=request.POST.dict())).is_valid():
        raise BadRequest
    return dict(given.validated_data)


def _question_context(question: Question) -> Context:
    text, every = question.record.full_text, splitter.split(question.record.full_text)
    near = [s for s in every if s[1] > question.start - REACH and s[0] < question.end + REACH]
    ends = [near[0][0], *(end for _, end in near)] if near else []
    pieces = [
        Piece(text[before:start], text[start:end], start, question.start <= start < question.end)
        for before, (start, end) in zip(ends, near, strict=False)
    ]
    return {"question": question, "pieces": pieces, "is_excerpt": len(near) < len(every)}
