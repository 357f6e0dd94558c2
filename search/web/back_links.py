"""Finds the list from which a page was opened, so that its link back keeps the query."""

from typing import NamedTuple
from urllib.parse import urlsplit

from django.http import HttpRequest, HttpResponse
from django.urls import Resolver404, resolve, reverse
from django.utils.encoding import iri_to_uri, uri_to_iri

from workspaces.models import Workspace

COOKIE = "embedsite_back"
# Browsers drop a cookie of over 4,096 bytes.
MAX_REMEMBERED = 3_500
SEARCHES = ("search", "similar")
# How the paths begin of the pages that are about one record, or that confirm a change.
DETOURS = ("feedback/", "attachments/", "bulk/", "inspect/")


class BackLink(NamedTuple):
    url: str
    page: str  # The name of its URL.

    @property
    def label(self) -> str:
        return "Search" if self.page in SEARCHES else "Back"

    @property
    def search_query(self) -> str:
        """The query string, if it leads to the search page."""
        return urlsplit(self.url).query if self.page == "search" else ""


def find(request: HttpRequest, workspace: Workspace, remembered: bool = False) -> BackLink:
    """Return the link to the list that `back` names, else the one before, else to search.

    With `remembered`, the list that was last left is tried too.
    """
    addresses = [request.GET.get("back"), request.headers.get("Referer")]
    if remembered:
        addresses.append(request.COOKIES.get(COOKIE))
    links = (_to_list(request, workspace, address) for address in addresses if address)
    return next(filter(None, links), BackLink(reverse("search", args=[workspace.slug]), "search"))


def remember(response: HttpResponse, workspace: Workspace, link: BackLink) -> None:
    """Keep the link for when a form returns to the page.

    It is kept in the browser and not in the session, since a search can name a customer.
    """
    url = link.url if len(link.url) <= MAX_REMEMBERED else ""
    response.set_cookie(COOKIE, url, path=workspace_path(workspace), httponly=True, samesite="Lax")


def _to_list(request: HttpRequest, workspace: Workspace, address: str) -> BackLink | None:
    try:
        parts = urlsplit(iri_to_uri(address))
        page = resolve(uri_to_iri(parts.path)).url_name or ""
    except (ValueError, Resolver404):
        return None
    root = workspace_path(workspace)
    if parts.netloc not in ("", request.get_host()) or not parts.path.startswith(root):
        return None
    if parts.path == iri_to_uri(request.path):
        return None
    if parts.path.removeprefix(root).startswith(DETOURS) and page not in SEARCHES:
        return None
    return BackLink(parts._replace(scheme="", netloc="").geturl(), page)


def workspace_path(workspace: Workspace) -> str:
    return reverse("search", args=[workspace.slug]).removesuffix("search/")
