"""Security middleware."""

from collections.abc import Callable
from urllib.parse import quote

from django.http import Http404, HttpRequest, HttpResponse

CONTENT_SECURITY_POLICY = (
    "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'"
)

View = Callable[[HttpRequest], HttpResponse]


def content_security_policy_middleware(get_response: View) -> View:
    """Let pages load and run only this site's own files."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response.headers.setdefault("Content-Security-Policy", CONTENT_SECURITY_POLICY)
        return response

    return middleware


def reject_nul_middleware(get_response: View) -> View:
    """Answer 404 to a URL with a NUL character, which PostgreSQL refuses in a query."""

    def middleware(request: HttpRequest) -> HttpResponse:
        # Our own views validate their query strings; Django's admin does not.
        in_admin = request.path.startswith("/admin/")
        if "%00" in (request.get_full_path() if in_admin else quote(request.path)):
            raise Http404
        return get_response(request)

    return middleware
