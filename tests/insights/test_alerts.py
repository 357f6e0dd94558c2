import base64
import hmac
import ipaddress
import json
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from django.db.models import F
from django.utils import timezone

from insights.alerts import webhooks
from insights.models import Delivery
from tests.helpers import (
    analyse,
    listed,
    run_import,
    send_alerts,
    store,
)

TWICE = "I was charged twice for one order"


@pytest.fixture
def receiver():
    """Our own loopback server, which is the only address that these tests connect to."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.received.append(
                (self.headers, self.rfile.read(int(self.headers["Content-Length"])))
            )
            self.send_response(server.statuses.pop(0) if server.statuses else 204)
            self.send_header("Location", server.url)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.received, server.statuses = [], []
        server.url = f"http://127.0.0.1:{server.server_port}/hook"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


def kinds(api):
    return sorted(alert["kind"] for alert in listed(api, "alerts/"))


def test_each_event_is_told_once_in_the_app_and_by_email(reviews, admin_api, settings, mailoutbox):
    channel = {"address": "team@example.com"}
    assert "EMAIL_URL" in admin_api.post("/api/v1/channels/", channel).text
    settings.SENDS_EMAIL = True
    admin_api.post("/api/v1/channels/", channel)
    analyse()
    first = kinds(admin_api)
    assert 2 <= len(first) <= 3
    assert "issue" in first
    for _ in range(2):
        store(reviews, {"text": TWICE, "submitted_at": timezone.now()})
        admin_api.post("/api/v1/theme-runs/")
        analyse()
        send_alerts()
    assert kinds(admin_api) == first
    assert len(mailoutbox) == len(first)
    alert = listed(admin_api, "alerts/")[0]
    assert f"http://testserver/w/shop/search/?alert={alert['id']}" in mailoutbox[-1].body
    assert len(listed(admin_api, f"alerts/{alert['id']}/feedback/")) == alert["size"]
    assert admin_api.patch(f"/api/v1/alerts/{alert['id']}/", {"dismissed": True}).json()[
        "dismissed"
    ]


def test_old_history_raises_none_and_a_new_match_raises_one(reviews, api):
    reviews.feedback.update(submitted_at=F("submitted_at") - timedelta(60))
    api.post("/api/v1/topics/", {"q": "charged twice"})
    analyse()
    run_import(reviews, f"text,date\n{TWICE},2025-01-15\n{TWICE}!,")
    analyse()
    assert listed(api, "issues/")
    assert kinds(api) == []
    [record] = store(reviews, TWICE)
    analyse()
    api.patch(f"/api/v1/feedback/{record.pk}/", {"text": TWICE + "."})
    analyse()
    assert kinds(api) == ["match"]


def test_a_webhook_is_signed_and_tried_again_until_it_arrives(
    reviews, admin_api, receiver, settings
):
    settings.WEBHOOK_NETWORKS = [ipaddress.ip_network("127.0.0.1/32")]
    secret = admin_api.post(
        "/api/v1/channels/", {"address": receiver.url, "events": ["match"]}
    ).json()["secret"]
    admin_api.post("/api/v1/topics/", {"q": "charged twice", "name": "Billing"})
    analyse()
    store(reviews, TWICE)
    analyse()
    receiver.statuses = [500, 302]
    for attempts in [1, 2, 3, 3]:
        send_alerts()
        send_alerts()
        assert len(receiver.received) == attempts
        assert bool(listed(admin_api, "channels/")[0]["last_error"]) == (attempts < 3)
        Delivery.objects.exclude(due_at=None).update(due_at=timezone.now())
    assert len({headers["webhook-id"] for headers, _ in receiver.received}) == 1
    headers, body = receiver.received[-1]
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
    expected = hmac.digest(base64.b64decode(secret.removeprefix("whsec_")), signed, "sha256")
    assert headers["webhook-signature"] == "v1," + base64.b64encode(expected).decode()
    assert json.loads(body)["data"]["subject"] == "Billing"
    assert TWICE.encode() not in body


def test_a_private_address_is_refused_however_it_is_written(admin_api, receiver):
    assert "private network" in admin_api.post("/api/v1/channels/", {"address": receiver.url}).text
    for host in ["127.0.0.1", "localhost", "2130706433", "127.1"]:
        with pytest.raises(webhooks.Undelivered, match="private network"):
            webhooks.post(receiver.url.replace("127.0.0.1", host), "whsec_", "1", b"{}")
    assert not receiver.received


def test_which_addresses_count_as_public():
    """Arithmetic alone: nothing is looked up or connected to."""
    private = "10.0.0.1 192.168.1.1 169.254.0.1 100.64.0.1 0.0.0.0 224.0.0.1 ::1 fd00::1 fe80::1"
    wrapped = "::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1:: ::a00:1"
    assert not any(map(webhooks.is_allowed, f"{private} {wrapped}".split()))
    assert all(map(webhooks.is_allowed, ["93.184.216.34", "2606:2800:220:1::1"]))


def test_topics_and_channels_over_the_limit_are_bad_requests(admin_api, monkeypatch):
    monkeypatch.setattr("insights.topics.edits.MAX_TOPICS", 0)
    monkeypatch.setattr("insights.alerts.subscriptions.MAX_CHANNELS", 0)
    topic = admin_api.post("/api/v1/topics/", {"q": "late"})
    channel = admin_api.post("/api/v1/channels/", {"address": "https://example.com/hook"})
    assert (topic.status_code, topic.json()) == (400, {"q": ["A workspace can track 0 topics."]})
    assert (channel.status_code, channel.json()) == (400, {"address": ["There can be 0."]})
