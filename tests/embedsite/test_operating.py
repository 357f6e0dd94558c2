import json
import logging
import subprocess
from pathlib import Path

import pytest
import requests

from embedsite import logs
from tests.helpers import program, store, until

ROOT = Path(__file__).parent.parent.parent


def test_metrics_need_their_token_and_show_backlog_and_latency(
    client, api, workspace, five, settings
):
    assert client.get("/metrics", headers={"Authorization": "Bearer "}).status_code == 401
    settings.METRICS_TOKEN = "secret"
    store(workspace, "one", "two")
    api.get("/api/v1/search/", {"q": "zanzibar"})
    assert client.get("/metrics", headers={"Authorization": "Bearer guess"}).status_code == 401
    lines = client.get("/metrics", headers={"Authorization": "Bearer secret"}).text.splitlines()
    [waiting] = [line for line in lines if line.startswith("embedsite_backlog_records{")]
    assert waiting.endswith('workspace="shop"} 2.0')
    assert any(
        line.startswith("embedsite_request_seconds_bucket") and "search/" in line for line in lines
    )
    assert "zanzibar" not in str(lines)


@pytest.mark.parametrize("formatter", [logs.PlainFormatter(), logs.JsonFormatter()])
def test_a_log_names_an_error_and_never_quotes_it(formatter):
    text = "my card number"
    try:
        try:
            int(text)
        except ValueError as error:
            raise KeyError(text) from error
    except KeyError as error:
        record = logging.makeLogRecord({"msg": "Failed.", "exc_info": (KeyError, error, None)})
    line = formatter.format(record)
    assert all(word in line for word in ["Failed.", "ValueError", "KeyError", "int(text)"])
    assert text not in line


@pytest.mark.sqlite
def test_behind_a_tls_proxy(site):
    site.env |= {
        "EMBEDSITE_HTTPS": "1",
        "EMBEDSITE_HOSTS": "f.test",
        "EMBEDSITE_LOG_FORMAT": "json",
    }
    site.run("check", "--deploy", "--fail-level", "WARNING")
    site.serve()

    def get(path, **headers):
        headers = {"Host": "f.test"} | {name.replace("_", "-"): v for name, v in headers.items()}
        return requests.get(site.address + path, headers=headers, allow_redirects=False)

    assert get("/readyz").json() == {"database": "ok", "redis": "not used"}
    assert get("/login/").headers["Location"] == "https://f.test/login/"
    page = get("/login/?next=zanzibar", X_Forwarded_Proto="https")
    assert "Secure" in page.headers["Set-Cookie"]
    assert "max-age" in page.headers["Strict-Transport-Security"]
    assert "default-src 'self'" in page.headers["Content-Security-Policy"]
    logged = until(lambda: [x for x in site.log.read_text().splitlines() if "/login/" in x])
    assert json.loads(logged[-1]).items() >= {"route": "/login/", "status": 200}.items()
    assert "zanzibar" not in site.log.read_text()


def test_the_compose_file_is_valid_and_safe():
    def config(**environment):
        command = [
            program("docker-compose"),
            "--env-file",
            "/dev/null",
            "config",
            "--format",
            "json",
        ]
        return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)

    assert "POSTGRES_PASSWORD" in config().stderr
    services = json.loads(config(POSTGRES_PASSWORD="a", REDIS_PASSWORD="b").stdout)["services"]
    assert services.keys() == {"web", "worker", "scheduler", "postgres", "redis"}
    assert [name for name, service in services.items() if "ports" in service] == ["web"]
    assert all("healthcheck" in service for service in services.values())
    assert "\nUSER embedsite\n" in (ROOT / "Dockerfile").read_text()
