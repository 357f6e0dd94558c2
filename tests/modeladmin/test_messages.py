"""What the steps with models say is what they did."""

import io

import pytest
from django.core.management import call_command

from search.encoders import catalogue
from search.models import ModelVersion
from search.registry import deployments
from tests.helpers import E5, add, deploy

MINILM = "all-MiniLM-L6-v2"


@pytest.fixture
def admin(log_in):
    return log_in("admin")


def act(client, action, *chosen):
    form = {"action": action, "_selected_action": [each.pk for each in chosen]}
    response = client.post("/admin/search/deployment/", form, follow=True)
    return " ".join(map(str, response.context["messages"]))


def test_the_admin_switches_to_one_model_of_a_workspace_at_a_time(
    workspace, five, admin, admin_api
):
    deploy(admin_api, E5)
    first, second = workspace.deployments.order_by("id")
    assert "Nothing was switched" in act(admin, "activate", first, second)
    assert deployments.active(workspace) == first
    assert "is already in use" in act(admin, "activate", first)
    assert "Searches now use e5-small-v2" in act(admin, "activate", second)
    assert "no records left to prepare" in act(admin, "resume", second)
    assert "5 records again, once it is resumed or switched to" in act(admin, "embed_again", first)


def test_adding_the_model_in_use_promises_no_work(workspace, five, admin, admin_api):
    page = admin.post("/w/shop/models/add/", {"model": MINILM}).text
    assert "Start preparing" not in page
    estimate = admin_api.post("/api/v1/deployments/estimate/", {"model": MINILM}).json()
    assert estimate["records"] == 0
    [message] = admin_api.post("/api/v1/deployments/", {"model": MINILM}).json()["messages"]
    call_command("models", "add", MINILM, "--workspace=shop", stdout=(output := io.StringIO()))
    assert "Records to embed" not in output.getvalue()
    for said in [page, estimate["notice"], message, output.getvalue()]:
        assert f"{MINILM} is already in use" in said


def test_adding_a_model_again_estimates_only_what_it_lacks(workspace, five, admin_api):
    admin_api.post(f"{deploy(admin_api, E5)}activate/")
    add(workspace, "new")
    estimate = admin_api.post("/api/v1/deployments/estimate/", {"model": MINILM}).json()
    assert (estimate["records"], "already been added" in estimate["notice"]) == (1, True)


def test_removing_a_trained_model_says_that_it_cannot_come_back(workspace, admin):
    version = ModelVersion.objects.create(provider="trained", name="x", dimension=8, token_limit=8)
    deployment = workspace.deployments.create(version=version)
    page = admin.post(f"/w/shop/models/{deployment.pk}/", {"step": "remove"}).text
    assert "deleted for good" in page


def test_an_address_is_taken_by_the_page_the_api_and_the_command(five, admin, admin_api):
    address = f"https://huggingface.co/{catalogue.STANDARD}/tree/main"
    assert "HF_TOKEN" in admin.get("/w/shop/models/add/").text
    assert f"{MINILM} works" in admin.post("/w/shop/models/add/", {"other": address}).text
    assert admin_api.post("/api/v1/deployments/", {"model": address}).json()["state"] == "active"
    for step in ["add", "activate"]:
        call_command("models", step, address, "--workspace=shop", stdout=(output := io.StringIO()))
        assert "already in use" in output.getvalue()
