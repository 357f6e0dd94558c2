from collections.abc import Callable
from dataclasses import replace
from typing import Any

from django import forms
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.gzip import gzip_page

from evaluation.inspector import hard_words, pairs, vocabulary_map
from evaluation.inspector.tokens import Vocabulary
from feedback import limits
from feedback.filters import Filters
from search.encoders.local import LocalEncoder
from search.encoders.spec import ModelError
from search.models import Deployment
from search.query.options import Options
from search.registry import deployments, encoder_cache
from search.web.serializers import QUERY_LENGTH, MatchingSerializer
from workspaces.models import Workspace
from workspaces.views import workspace_or_404

Context = dict[str, Any]
NO_MODEL = "This workspace gets its model when the first feedback is added."
HOSTED = "This model runs at a provider, which does not show its tokens."


class InspectorForm(forms.Form):
    model = forms.IntegerField(required=False)
    record = forms.IntegerField(required=False)
    part = forms.IntegerField(required=False, min_value=1)
    q = forms.CharField(required=False, max_length=QUERY_LENGTH, label="Search")
    text = forms.CharField(required=False, max_length=limits.TEXT, label="Feedback")
    token = forms.CharField(required=False, max_length=200, label="Word or token")


def text(request: HttpRequest, slug: str) -> HttpResponse:
    def content(workspace: Workspace, encoder: LocalEncoder, given: Context) -> Context:
        record = given["record"] and get_object_or_404(workspace.feedback, pk=given["record"])
        search = MatchingSerializer.from_query(request.GET)
        # Whether a record matches does not depend on the filters, but for tone.
        options = search.options() if search.is_valid() else Options()
        tone = {name: value for name, value in options.filters.groups.items() if name == "tone"}
        options = replace(options, filters=Filters(groups=tone), collapse=False, confidence=None)
        found = pairs.inspect(
            given["deployment"],
            encoder,
            given["q"],
            options,
            record or given["text"],
            given["part"],
        )
        return found | {"record": record}

    return _page(request, slug, "text", content)


def vocabulary(request: HttpRequest, slug: str) -> HttpResponse:
    def content(workspace: Workspace, encoder: LocalEncoder, given: Context) -> Context:
        token = Vocabulary(encoder).find(given["token"]) if given["token"] else None
        return {"token": token, "nearest": token and vocabulary_map.nearest(encoder, token)}

    return _page(request, slug, "vocabulary", content)


@gzip_page
def vocabulary_points(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    deployment = get_object_or_404(workspace_or_404(request, slug).deployments, pk=pk)
    try:
        points = vocabulary_map.file(_encoder(deployment))
    except ModelError as error:
        raise Http404 from error
    return HttpResponse(points.read_bytes(), content_type="application/json")


def words(request: HttpRequest, slug: str) -> HttpResponse:
    def content(workspace: Workspace, encoder: LocalEncoder, given: Context) -> Context:
        return {"report": hard_words.report(workspace, encoder)}

    return _page(request, slug, "words", content)


def _page(
    request: HttpRequest,
    slug: str,
    name: str,
    content: Callable[[Workspace, LocalEncoder, Context], Context],
) -> HttpResponse:
    workspace = workspace_or_404(request, slug)
    form = InspectorForm(request.GET)
    problems = [f"{form[field].label}: {errors[0]}" for field, errors in form.errors.items()]
    given = form.cleaned_data
    chosen = workspace.deployments.filter(pk=given.get("model") or 0).first()
    deployment = chosen or deployments.active(workspace)
    given["deployment"] = deployment
    context = {"workspace": workspace, "given": given, "deployment": deployment}
    try:
        found = {} if problems else content(workspace, _encoder(deployment), given)
    except ModelError as error:
        found = {"unavailable": str(error)}
    context |= found | {"problems": problems}
    return render(
        request, f"evaluation/inspect_{name}.html", context, status=400 if problems else 200
    )


def _encoder(deployment: Deployment | None) -> LocalEncoder:
    if not deployment:
        raise ModelError(NO_MODEL)
    if not isinstance(encoder := encoder_cache.encoder(deployment.version), LocalEncoder):
        raise ModelError(HOSTED)
    return encoder
