"""Settings from the environment, good and bad, and the real services that they lead to."""

import ipaddress
import logging
import os
import runpy
import smtplib
import sqlite3
import ssl
import sys
import threading
import traceback
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import quote

import kombu.exceptions
import pytest
import redis
from django.core.cache import cache
from django.core.exceptions import ImproperlyConfigured
from django.core.mail import send_mail
from django.db import OperationalError
from django.db.utils import ConnectionHandler
from django.views.debug import technical_500_response

from embedsite import databases, logs
from embedsite.celery import app
from insights.alerts import webhooks
from tests import services
from tests.site import Site

PASSWORD = "qzx #/?@[]:;,%41+&$vkw"
ENCODED = quote(PASSWORD, safe="")


def shows_password(text):
    return "qzx" in text or "vkw" in text


@pytest.fixture
def load(monkeypatch):
    """Return a function that evaluates the settings module with the given variables."""

    def load(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        return runpy.run_module("embedsite.settings")

    monkeypatch.delitem(sys.modules, "embedsite.settings")
    return load


@pytest.fixture(scope="module")
def ca(tmp_path_factory):
    return services.CertificateAuthority(tmp_path_factory.mktemp("ca"))


@pytest.fixture(scope="module")
def certificate(ca):
    return ca.issue("IP:127.0.0.1")


@pytest.fixture(scope="module")
def wrong_name(ca):
    return ca.issue("DNS:other.test")


@pytest.mark.parametrize(
    ("name", "scheme"),
    [("DATABASE_URL", "postgres"), ("REDIS_URL", "redis"), ("EMAIL_URL", "smtp")],
)
@pytest.mark.parametrize(
    ("url", "reason"),
    [
        ("other://u:qzxvkw@host/0", "must start with"),
        ("qzx:vkw@host/0", "must start with"),
        ("{}:u:qzxvkw@host/0", "must start with"),
        ("{}://u:qzxvkw@host:port/0", "port"),
        ("{}://u:qzxvkw@host:65536/0", "port"),
        ("{}://u:qzxvkw@my host/0", "host"),
        ("{}://u:qzxvkw/0", "port"),
        ("{}://u:qzxvkw@[::1/0", "percent-encoded"),
        ("{}://u:123/qzxvkw@host/0", "percent-encoded"),
        *((f"{{}}://u:qzx{character}vkw@host/0", "percent-encoded") for character in "/?\n℀"),
    ],
)
def test_a_bad_url_is_refused_without_its_password(load, name, scheme, url, reason):
    with pytest.raises(ImproperlyConfigured, match=f"^{name} .*{reason}") as refusal:
        load(**{name: url.format(scheme)})
    # Another WSGI server prints the whole chain of exceptions.
    assert not shows_password("".join(traceback.format_exception(refusal.value)))


@pytest.mark.parametrize(
    "setting",
    [
        "DATABASE_URL=postgres://host",
        "REDIS_URL=redis://host/first",
        "REDIS_URL=redis://host?unknown=1",
        "REDIS_URL=redis://host?socket_timeout=soon",
        "REDIS_URL=redis://host?ssl_cert_reqs=required",
        "REDIS_URL=rediss://host?ssl_cert_reqs=maybe",
        "REDIS_URL=rediss://host?ssl_ca_certs=missing.pem",
        "EMAIL_URL=smtp://",
        "EMAIL_URL=smtp+tls://host?email_use_ssl=1",
        "EMAIL_URL=smtp+tls://user:caf%C3%A9@host",
        "EMBEDSITE_CALLS_A_MINUTE=many",
        "EMBEDSITE_CALLS_A_MINUTE=-1",
        "EMBEDSITE_HTTPS=ture",
        "EMBEDSITE_DEBUG=maybe",
        "EMBEDSITE_TIME_ZONE=Mars/Olympus",
        "EMBEDSITE_TIME_ZONE=Europe",
        "EMBEDSITE_TIME_ZONE=/UTC",
        "EMBEDSITE_LOG_FORMAT=xml",
        "EMBEDSITE_WEBHOOK_NETWORKS=office",
        "EMBEDSITE_PROVIDER_OPENAI_PRICE=free",
        "EMBEDSITE_CHAT_MODEL=openai:gpt-4o-mini",
        "EMBEDSITE_CHAT_SECONDS=soon",
    ],
)
def test_a_bad_setting_is_named(load, setting):
    name, value = setting.split("=", 1)
    with pytest.raises(ImproperlyConfigured, match=f"^{name}"):
        load(**{name: value})


@pytest.mark.parametrize("password", ["a#b", "a@b", "a[::1]b", "a b", "@#]"])
def test_a_password_that_can_be_read_in_one_way_only_needs_no_encoding(load, password):
    loaded = load(
        DATABASE_URL=f"postgres://u:{password}@host/name?application_name=me@home",
        EMAIL_URL=f"smtp://me@home:{password}@host:25",
    )
    assert loaded["DATABASES"]["default"]["PASSWORD"] == loaded["EMAIL_HOST_PASSWORD"] == password


def test_empty_variables_are_unset_and_others_are_taken_as_written(load):
    loaded = load(
        EMBEDSITE_TIME_ZONE="",
        EMBEDSITE_CALLS_A_MINUTE="",
        EMBEDSITE_DEBUG="",
        EMBEDSITE_HTTPS="True",
        EMBEDSITE_HOSTS="a.test, b.test,",
        EMBEDSITE_METRICS_TOKEN="$token",
    )
    expected = {"TIME_ZONE": "UTC", "CALLS_A_MINUTE": 30_000, "DEBUG": False, "BEHIND_TLS": True}
    assert loaded.items() >= (expected | {"METRICS_TOKEN": "$token"}).items()
    assert loaded["ALLOWED_HOSTS"][-2:] == ["a.test", "b.test"]


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        (f"postgres://me@team:{ENCODED}@host/name", {"USER": "me@team", "PASSWORD": PASSWORD}),
        ("postgresql://[::1]:5433/name", {"HOST": "::1", "PORT": 5433}),
        ("postgres://u:p@one:1,two:2/name", {"HOST": "one,two", "PORT": "1,2"}),
        ("postgres://u:p@//run/postgresql/name", {"HOST": "/run/postgresql", "NAME": "name"}),
        ("postgres:///name?host=/run", {"OPTIONS": {"connect_timeout": 5, "host": "/run"}}),
        (f"postgres://u:{ENCODED}@host?service=main", {"PASSWORD": PASSWORD}),
    ],
)
def test_forms_of_database_url(url, expected):
    assert databases.postgres(url).items() >= expected.items()


@pytest.mark.slow
def test_commands_fail_plainly_and_without_the_password(tmp_path):
    site = Site(tmp_path / "data")
    unreachable = f"postgres://u:{ENCODED}@127.0.0.1:{services.free_port()}/name"
    for url, command, message in [
        ("postgres://u:qzx/vkw@host/name", "serve", "DATABASE_URL has a character"),
        (unreachable, "create_api_key", "The database at DATABASE_URL failed"),
        (unreachable, "migrate", "The database failed"),
    ]:
        site.env["DATABASE_URL"] = url
        done = site.run(command, check=False)
        assert done.returncode == 1
        assert message in done.stderr
        assert "Traceback" not in done.stderr
        assert not shows_password(done.stdout + done.stderr)


def test_logs_and_debug_pages_hide_passwords(load, settings, rf, django_db_blocker):
    address = f"u:{ENCODED}@127.0.0.1:{services.free_port()}/0"
    loaded = load(DATABASE_URL=f"postgres://{address}", REDIS_URL=f"redis://{address}")
    for name in ["REDIS_URL", "REDIS_CACHE", "CACHES", "CELERY_BROKER_URL"]:
        setattr(settings, name, loaded[name])
    settings.DEBUG = True
    request = rf.get("/", DATABASE_URL=os.environ["DATABASE_URL"])  # As `runserver` passes it.
    database = ConnectionHandler(loaded["DATABASES"])["default"]
    with django_db_blocker.unblock():
        for connect in [database.ensure_connection, cache.clear]:
            with pytest.raises((OperationalError, redis.ConnectionError)) as failure:
                connect()
            frames = failure.tb.tb_next  # This test's own frame holds the password.
            exc_info = (failure.type, failure.value.with_traceback(frames), frames)
            page = technical_500_response(request, *exc_info).text
            line = logs.PlainFormatter().format(logging.makeLogRecord({"exc_info": exc_info}))
            for text in [page, line]:
                assert failure.typename in text
                assert not shows_password(text)


def test_an_old_sqlite_is_refused(load, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(ImproperlyConfigured, match=r"SQLite 3\.35 or later"):
        load()


@pytest.mark.parametrize(
    ("feature", "denied"),
    [("FTS5", sqlite3.SQLITE_CREATE_VTABLE), ("JSON", sqlite3.SQLITE_FUNCTION)],
)
def test_sqlite_without_a_feature_is_refused(load, monkeypatch, feature, denied):
    connection = sqlite3.connect(":memory:")
    connection.set_authorizer(
        lambda action, *_: sqlite3.SQLITE_DENY if action == denied else sqlite3.SQLITE_OK
    )
    monkeypatch.setattr(sqlite3, "connect", lambda _: connection)
    with pytest.raises(ImproperlyConfigured, match=f"lacks {feature}"):
        load()


def planner_settings(url):
    with closing(ConnectionHandler({"default": databases.postgres(url)})["default"]) as connection:
        query = "SELECT current_setting('jit'), current_setting('random_page_cost')"
        return connection.cursor().execute(query).fetchone()


@pytest.mark.postgres
def test_planner_settings_apply_directly_and_through_pgbouncer(django_db_blocker):
    url = os.environ["DATABASE_URL"]
    with django_db_blocker.unblock(), services.pgbouncer(url) as pooled:
        # PgBouncer resets a server connection before it is used again.
        for each in [url, pooled, pooled]:
            assert planner_settings(each) == ("off", "1.1")
        assert planner_settings(f"{url}?options=-c%20random_page_cost=2") == ("off", "2")
        assert planner_settings(f"{url}?options=-c jit=on -c random_page_cost=2") == ("on", "2")


@pytest.fixture
def send_through(load, settings):
    """Return a function that sends a message through the server at an EMAIL_URL."""

    def send_through(url):
        for name, value in load(EMAIL_URL=url).items():
            if name.startswith("EMAIL_"):
                setattr(settings, name, value)
        send_mail("Slow delivery", "Nine records.", None, ["team@example.test"])

    return send_through


@pytest.mark.parametrize("scheme", ["smtps", "smtp+ssl", "smtp+tls"])
def test_mail_goes_over_verified_tls_with_a_login(
    send_through, monkeypatch, ca, certificate, scheme
):
    user = "alerts@example.test"
    with services.MailServer(certificate, user, PASSWORD, starttls=scheme == "smtp+tls") as server:
        url = f"{scheme}://{user}:{ENCODED}@127.0.0.1:{server.port}"
        with pytest.raises(ssl.SSLCertVerificationError):
            send_through(url)
        monkeypatch.setenv("SSL_CERT_FILE", str(ca.file))
        with pytest.raises(smtplib.SMTPAuthenticationError):
            send_through(url.replace(ENCODED, "wrong"))
        send_through(url)
    [message] = server.messages
    assert "Subject: Slow delivery" in message


@pytest.mark.parametrize(
    ("url", "encryption"),
    [
        ("smtps://host:465", ["EMAIL_USE_SSL"]),
        ("smtps://host", ["EMAIL_USE_SSL"]),
        ("smtps://host:587", ["EMAIL_USE_TLS"]),
        ("smtp://host:587?email_use_tls=1", ["EMAIL_USE_TLS"]),
        ("smtp://host:25", []),
        ("consolemail://", []),
    ],
)
def test_forms_of_email_url(load, url, encryption):
    loaded = load(EMAIL_URL=url)
    assert loaded["SENDS_EMAIL"]
    assert [name for name in ["EMAIL_USE_SSL", "EMAIL_USE_TLS"] if loaded.get(name)] == encryption


@contextmanager
def https_receiver(certificate):
    """Yield a URL, and the list of the paths and bodies that are posted to it."""
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append((self.path, self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = services.tls_context(certificate).wrap_socket(server.socket, True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"https://127.0.0.1:{server.server_port}/hook?to=team", received
        finally:
            server.shutdown()


def test_a_webhook_needs_a_trusted_certificate_for_its_host(
    settings, monkeypatch, ca, certificate, wrong_name
):
    settings.WEBHOOK_NETWORKS = [ipaddress.ip_network("127.0.0.1")]
    with https_receiver(certificate) as (url, received):
        with pytest.raises(webhooks.Undelivered, match=r"certificate is not trusted.*issuer"):
            webhooks.post(url, "whsec_", "1", b"first")
        monkeypatch.setenv("SSL_CERT_FILE", str(ca.file))
        webhooks.post(url, "whsec_", "2", b"second")
    assert received == [("/hook?to=team", b"second")]
    with (
        https_receiver(wrong_name) as (url, received),
        pytest.raises(webhooks.Undelivered, match=r"not valid for '127\.0\.0\.1'"),
    ):
        webhooks.post(url, "whsec_", "3", b"third")
    assert not received


@pytest.fixture(params=["cache", "broker"])
def write_to_redis(request, load, settings):
    """Return a function that writes to the server at a REDIS_URL, as the cache or as Celery."""

    def write_to_redis(url):
        loaded = load(REDIS_URL=url, EMBEDSITE_REDIS_PREFIX="ours")
        if request.param == "cache":
            settings.CACHES = loaded["CACHES"]
            cache.set("key", 1)
            return
        options = loaded["CELERY_BROKER_TRANSPORT_OPTIONS"]
        with app.connection_for_write(loaded["CELERY_BROKER_URL"], transport_options=options) as to:
            to.SimpleQueue("queue").put("message")

    return write_to_redis


def test_redis_over_tls_needs_a_trusted_certificate_for_its_host(
    write_to_redis, tmp_path, ca, certificate, wrong_name
):
    refused = (redis.ConnectionError, kombu.exceptions.OperationalError)
    with services.Redis(tmp_path, certificate, PASSWORD) as server:
        # A comma and a semicolon are valid in a URL's password as they are.
        url = server.url.replace("//", f"//:{quote(PASSWORD, safe=',;')}@")
        with pytest.raises(refused, match="certificate verify failed") as refusal:
            write_to_redis(url)
        assert not shows_password(str(refusal.value))
        write_to_redis(f"{url}?ssl_ca_certs={ca.file}")
        assert {key.split(b":")[0] for key in server.client.scan_iter()} == {b"ours"}
    with services.Redis(tmp_path, wrong_name) as server:
        with pytest.raises(refused, match="mismatch"):
            write_to_redis(f"{server.url}?ssl_ca_certs={ca.file}")
        assert server.client.dbsize() == 0
        write_to_redis(f"{server.url}?ssl_cert_reqs=none")
        assert server.client.dbsize() > 0
