"""Reads posted forms, and shows their errors as messages."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, QueryDict
from django.utils.crypto import salted_hmac
from rest_framework.exceptions import ValidationError as Invalid

from core.api import first_error
from core.errors import Refused

# Fields whose messages make sense without their name.
SELF_EXPLAINING = [
    "accept_licence",
    "address",
    "evaluation_set",
    "file",
    "merged_into",
    "method",
    "model",
]


@contextmanager
def problems_shown(request: HttpRequest, *explained: type[Exception]) -> Iterator[None]:
    """Turn validation errors, refusals and the given exceptions into messages on the page."""
    explained = (Refused, *explained)
    try:
        yield
    except Invalid as error:
        name, message = first_error(error)
        label = f"{name.replace('_', ' ').capitalize()}: "
        messages.error(request, message if name in SELF_EXPLAINING else label + message)
    except explained as problem:
        messages.error(request, str(problem))


def posted_ids(request: HttpRequest, name: str = "ids") -> list[int]:
    """Return the ids that were posted under this name, ignoring any that is no number."""
    return [int(pk[:18]) for pk in request.POST.getlist(name) if pk.isdecimal()]


def submission_key(request: HttpRequest) -> str:
    """Return a key for one sending of one form, or "" without a CSRF token.

    Each page has its own spelling of the token, which tells sendings apart.
    """
    if "csrfmiddlewaretoken" not in request.POST:
        return ""
    files = [_file_digest(file) for name in request.FILES for file in request.FILES.getlist(name)]
    sent = request.user.pk, request.get_full_path(), sorted(request.POST.lists()), files
    return salted_hmac(__name__, repr(sent), algorithm="sha256").hexdigest()


def _file_digest(file: Any) -> tuple[str, str]:
    content = hashlib.blake2b()
    for chunk in file.chunks():
        content.update(chunk)
    file.seek(0)
    return file.name, content.hexdigest()


def filled_in(form: QueryDict) -> dict[str, str]:
    """Return the form's fields that are not empty."""
    return {name: str(value) for name, value in form.items() if value}
