import io

from django.core.management import call_command


def test_migrations_match_the_models(db):
    output = io.StringIO()
    call_command("makemigrations", "--check", "--dry-run", stdout=output)
    assert "No changes" in output.getvalue()


def test_the_schema_is_valid_and_covers_the_api(api):
    call_command("spectacular", "--validate", "--fail-on-warn", stdout=io.StringIO())
    paths = api.get("/api/v1/schema/?format=json").json()["paths"]
    wanted = ["feedback/", "feedback/{id}/", "feedback/{id}/similar/", "search/", "status/"]
    assert {f"/api/v1/{path}" for path in wanted} <= paths.keys()
