"""Makes a form that is sent twice, by a double click or a reload, act once."""

from collections.abc import Callable
from datetime import timedelta
from functools import wraps
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils import timezone

from core.forms import submission_key
from jobs.locks import exclusive
from workspaces.models import Submission

View = Callable[..., HttpResponse]
REMEMBERED_FOR = timedelta(days=1)


def once(view: View) -> View:
    """Leads a repeated form to where the first one led. The view must redirect on success."""

    @wraps(view)
    def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if not (key := submission_key(request)):
            return view(request, *args, **kwargs)
        with exclusive(f"submission-{key[:2]}"):
            if earlier := Submission.objects.filter(key=key).first():
                messages.info(request, "This was sent twice, and done once.")
                return HttpResponseRedirect(earlier.location)
            response = view(request, *args, **kwargs)
            if isinstance(response, HttpResponseRedirect) and not _was_refused(request):
                Submission.objects.filter(created_at__lt=timezone.now() - REMEMBERED_FOR).delete()
                Submission.objects.create(key=key, location=response.url)
            return response

    return guarded


def _was_refused(request: HttpRequest) -> bool:
    """Whether the view has told of errors and of nothing else. Such a form may be tried again."""
    shown: Any = messages.get_messages(request)
    levels = {message.level for message in shown}
    shown.used = False
    return levels == {messages.ERROR}
