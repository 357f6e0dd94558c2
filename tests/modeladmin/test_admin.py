"""Records and model versions in the Django admin."""

import pytest

from feedback.attachments import attachment_files
from search.models import Pending
from search.registry import deployments
from tests import files
from tests.helpers import E5, FIVE, add, make_workspace, store

RECORDS = "/admin/feedback/feedback/"


@pytest.fixture
def admin(log_in):
    return log_in("admin")


def test_a_record_names_its_models_and_attachments(workspace, five, admin, admin_api):
    record, version = five[0], deployments.active(workspace).version
    admin_api.post("/api/v1/deployments/", {"model": E5})
    Pending.objects.filter(feedback=record).update(error="It is <too> odd.")
    picture = attachment_files.attach(record, "<b>.png", files.picture())
    record.attachments.update(state="failed", error="It is blurred.")
    page = admin.get(f"{RECORDS}{record.pk}/change/").text
    link = f"/admin/search/modelversion/{version.pk}/change/"
    assert f'<a href="{link}">{version}</a>' in page
    assert admin.get(link).status_code == 200
    for words in ["1 vector", E5, "failed: It is &lt;too&gt; odd.", "It is blurred."]:
        assert words in page
    assert f'<a href="/w/shop/attachments/{picture.pk}/">&lt;b&gt;.png</a>' in page
    assert admin.get(f"{RECORDS}add/").status_code == 200


def test_search_finds_an_id_or_an_external_id_in_ones_own_workspaces(workspace, admin):
    ticket, other = store(workspace, {"text": "Late", "external_id": "T-7"}, "About T-7 again")
    [theirs] = store(make_workspace("other"), {"text": "Theirs", "external_id": "T-7"})

    def found(term):
        return set(admin.get(RECORDS, {"q": term}).context["cl"].result_list)

    assert found(" T-7 ") == {ticket, other}
    assert found(f"#{ticket.pk}") >= {ticket}
    assert found(f"Record {other.pk}") == {other}
    assert found(theirs.pk) == found("9" * 40) == found("?") == set()


def test_a_version_shows_its_uses_in_ones_own_workspaces(workspace, five, admin, admin_user):
    add(make_workspace("secret"), FIVE[0])
    version = deployments.active(workspace).version
    workspace.picture_models.create(version=version, threshold=0)
    pages = ["/admin/search/modelversion/", f"/admin/search/modelversion/{version.pk}/change/"]
    for url in pages:
        page = admin.get(url).text
        assert '<a href="/w/shop/models/">shop</a>: In use' in page
        assert "For pictures" in page
        assert "secret" not in page
    admin.force_login(admin_user)
    assert all("/w/secret/models/" in admin.get(url).text for url in pages)


def test_embedding_again_counts_only_records_that_have_a_model(workspace, five, admin_client):
    [waiting] = store(make_workspace("new"), "No model yet")
    chosen = {"action": "embed_again", "_selected_action": [five[0].pk, five[1].pk, waiting.pk]}
    page = admin_client.post(RECORDS, chosen, follow=True).text
    assert "2 records will be embedded again" in page
    assert "1 record must wait for a first model" in page


def test_a_picture_that_was_read_only_in_part_says_so(workspace, five, admin_client):
    warning = "Some text in this picture could not be read."
    workspace.attachments.create(feedback=five[0], size=1, state="done", error=warning)
    assert warning in admin_client.get(f"/admin/feedback/feedback/{five[0].pk}/change/").text
