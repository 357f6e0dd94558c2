from collections.abc import Callable
from urllib.parse import quote

from django.http import Http404, HttpRequest, HttpResponse

POLICY = (
    "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'"
)

View = Callable[[HttpRequest], HttpResponse]


def guarded(respond: View) -> View:
    """No page may run or load anything that does not come from this site's own files."""

    def middleware(request: HttpRequest) -> HttpResponse:
        in_admin = request.path.startswith("/admin/")
        # PostgreSQL cannot even be asked about a NUL. Our own queries and forms deal with theirs.
        if "%00" in (request.get_full_path() if in_admin else quote(request.path)):
            raise Http404
        response = respond(request)
        response.headers.setdefault("Content-Security-Policy", POLICY)
        return response

    return middleware
