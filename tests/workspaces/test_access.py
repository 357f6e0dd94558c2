import re

import pytest
from django.core.management import call_command
from django.urls import URLResolver, get_resolver

from feedback.models import Feedback, Import, Rejection
from tests.helpers import add, make_workspace, run_import
from workspaces import first_admin
from workspaces.models import ApiKey, Membership, User, Workspace


def routes(patterns, prefix="/"):
    for entry in patterns:
        if isinstance(entry, URLResolver):
            yield from routes(entry.url_patterns, prefix + str(entry.pattern))
        elif "(?P" not in str(entry.pattern):
            yield prefix + str(entry.pattern)


def urls(record):
    for route in routes(get_resolver().url_patterns):
        yield re.sub("<.*?>", str(record.pk), route.replace("<str:slug>", record.workspace.slug))


def test_everything_needs_a_login_or_a_key(client, five):
    for url in set(urls(five[0])) - {"/healthz", "/login/"}:
        response = client.get(url, follow=True)
        at_login = response.redirect_chain and response.redirect_chain[-1][0].startswith("/login/")
        assert response.status_code == 401 or at_login, url


def test_another_workspace_sees_nothing(log_in, api_as, five):
    job = run_import(five[4].workspace, "text,date\nIt shrank,never\nx,2026-01-01", "shrank.csv")
    Import.objects.filter(pk=job.pk).update(id=five[4].pk)
    Rejection.objects.update(job=five[4].pk)
    Feedback.objects.update(imported_by=None)
    other = make_workspace("other")
    add(other, "The shirt was too small")
    for client in [log_in("admin", other), api_as("admin", other)]:
        for url in urls(five[4]):
            response = client.get(url, {"q": "shirt"}, follow=True)
            assert response.status_code < 500, url
            assert b"shrank" not in response.getvalue(), url
    assert api_as("admin", other).delete(f"/api/v1/feedback/{five[0].pk}/").status_code == 404


def test_a_viewer_reads_and_cannot_write(api_as, five):
    viewer, url = api_as("viewer"), f"/api/v1/feedback/{five[0].pk}/"
    assert viewer.get(url).status_code == 200
    assert viewer.patch(url, {"text": "x"}, format="json").status_code == 403
    assert viewer.delete(url).status_code == 403
    assert viewer.post("/api/v1/feedback/", {"text": "x"}, format="json").status_code == 403


@pytest.mark.parametrize(("role", "status"), [("viewer", 403), ("editor", 403), ("admin", 200)])
def test_only_admins_reach_the_admin(log_in, role, status):
    client = log_in(role)
    assert client.get("/admin/", follow=True).status_code == status
    assert client.get("/admin/workspaces/user/", follow=True).status_code == 403


def test_a_key_is_shown_once_stored_hashed_and_can_be_revoked(log_in, workspace):
    client = log_in("admin")
    page = client.post(
        "/admin/workspaces/apikey/add/", {"workspace": workspace.pk, "role": "viewer"}
    )
    secret = re.search(r'value="(es_\S+)"', page.text)[1]
    assert secret not in str(ApiKey.objects.values().get())
    headers = {"Authorization": f"Bearer {secret}"}
    assert client.get("/api/v1/status/", headers=headers).status_code == 200

    selected = {"action": "revoke", "_selected_action": ApiKey.objects.get().pk}
    client.post("/admin/workspaces/apikey/", selected)
    assert client.get("/api/v1/status/", headers=headers).status_code == 401


def test_an_admin_adds_members_to_their_own_workspace_only(log_in, workspace):
    client, other = log_in("admin"), make_workspace("other")
    User.objects.create_user("bo")
    for target in [workspace, other, workspace]:
        form = {"workspace": target.pk, "user": "bo", "role": "editor"}
        client.post("/admin/workspaces/membership/add/", form)
    assert Membership.objects.get(user__username="bo").workspace == workspace


def test_the_welcome_link_works_once(client, db):
    def sign_up(path, name):
        password = "a long walk home"
        client.post(path, {"username": name, "password1": password, "password2": password})

    sign_up("/welcome/guess/", "guesser")
    sign_up(first_admin.path(), "first")
    sign_up(first_admin.path(), "second")
    assert list(User.objects.values_list("username", "is_superuser")) == [("first", True)]


def test_a_command_that_writes_creates_its_workspace_once(db):
    call_command("create_api_key", workspace="Acme Support")
    call_command("create_api_key", workspace="acme-support")
    assert Workspace.objects.get().api_keys.count() == 2
