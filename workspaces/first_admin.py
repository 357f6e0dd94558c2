"""The link that creates the first account. Only someone who can read the console has it."""

from django.urls import reverse
from django.utils.crypto import constant_time_compare, salted_hmac

from workspaces.models import User


def is_needed() -> bool:
    """Tells whether there is no account at all. The link never works a second time."""
    return not User.objects.exists()


def path() -> str:
    return reverse("welcome", args=[_token()])


def accepts(token: str) -> bool:
    return constant_time_compare(token, _token()) and is_needed()


def _token() -> str:
    return salted_hmac(__name__, "welcome", algorithm="sha256").hexdigest()[:32]
