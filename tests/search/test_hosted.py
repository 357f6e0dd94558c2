import logging
import time
from contextlib import suppress

import numpy as np
import pytest
from django.apps import apps
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from search.encoders import catalogue, hosted, protocol, providers
from search.encoders.spec import RateLimited, Settings, TextRefused
from search.models import Deployment, ModelVersion
from search.registry import deployments, encoder_cache, model_versions
from search.statements import readers
from tests.helpers import FILLER, FIVE, LONG, add, deploy, embed, search, texts
from tests.provider import KEY, POISON, Refusal

SMALL = "openai:text-embedding-3-small"


@pytest.fixture
def service(provide):
    return provide()


@pytest.fixture
def in_use(service, five, admin_api):
    url = deploy(admin_api, SMALL)
    assert admin_api.post(f"{url}activate/").status_code == 200
    return url


@pytest.mark.parametrize("kind", ["openai", "azure", "gemini", "ollama"])
def test_each_service_gives_each_record_its_own_vector(provide, kind, workspace, five, admin_api):
    provide(kind).width = 2048
    long = {"text": FILLER * 120 + LONG, "source": "letter"}
    add(workspace, long, *(f"parcel number {number}" for number in range(120)))
    admin_api.post(f"{deploy(admin_api, f'{kind}:some-model')}activate/")
    for text in FIVE:
        [best] = search(workspace, text, top_k=1).results
        assert (best.record.text, best.similarity) == (text, pytest.approx(1, abs=1e-4))
    query = {"q": "blender caught fire", "source": "letter", "min_similarity": 0}
    [found] = admin_api.get("/api/v1/search/", query).json()["results"]
    assert "blender caught fire" in found["passage"]
    assert len(found["passage"]) < 500


def test_a_silent_cut_off_is_measured(provide, db):
    provide("ollama")
    assert model_versions.register("ollama:all-minilm").token_limit == 256


def test_batches_keep_to_the_token_cap(service, workspace, admin_api, monkeypatch):
    monkeypatch.setattr(readers, "_local_encoder", lambda _: None)  # Tone would take a minute.
    admin_api.post(f"{(url := deploy(admin_api, SMALL))}activate/")
    add(workspace, *(f"{number} " + "a+" * 199 for number in range(1000)))
    assert admin_api.get(url).json()["embedded"] == 1000
    assert service.tokens > 400_000


@given(
    st.lists(st.text("ab .\n\u00e9\u0915\U0001f44d", max_size=3000).filter(str.strip), max_size=4)
)
def test_no_input_is_over_the_limit_and_nothing_is_left_out(texts):
    spec = ModelVersion(name="xx:y", dimension=8, token_limit=128, passage_prefix="passage: ").spec
    encoder = hosted.HostedEncoder.__new__(hosted.HostedEncoder)
    encoder.spec = spec
    spans, inputs = encoder._split([text * 20 for text in texts], spec.passage_prefix)
    assert all(len(each.encode()) <= 128 for each in inputs)
    for text, parts in zip(texts, spans, strict=True):
        covered = {place for start, end in parts for place in range(start, end)}
        assert all(place in covered or c.isspace() for place, c in enumerate(text * 20))


def test_widths_live_side_by_side(service, workspace, five, admin_api):
    for service.width in [3072, 4096]:
        admin_api.post(f"{deploy(admin_api, f'openai:wide-{service.width}')}activate/")
        assert texts(search(workspace, FIVE[2]))[0] == FIVE[2]
    assert sorted(workspace.deployments.values_list("version__dimension", flat=True)) == [
        384,
        3072,
        4096,
    ]


def test_dimensions_are_sent_only_when_chosen(service, db, admin_api):
    model_versions.register(SMALL)
    assert "dimensions" not in service.requests[-1]
    assert model_versions.register(SMALL, Settings(dimensions=64)).dimension == 64
    refused = admin_api.post("/api/v1/deployments/", {"model": "openai:ada", "dimensions": 64})
    assert refused.status_code == 400


def test_cost_is_estimated_counted_and_stopped_at_the_budget(service, reviews, admin_api):
    estimate = admin_api.post("/api/v1/deployments/estimate/", {"model": SMALL}).json()
    assert [body["input"] for body in service.requests] == [[hosted.FINGERPRINT_TEXT]]
    assert estimate["cost"] == pytest.approx(estimate["tokens"] * 0.02 / 1e6)

    url = deploy(admin_api, SMALL, budget=0.00004)
    stopped = admin_api.get(url).json()
    assert (stopped["state"], stopped["paused"]) == ("building", True)
    assert "budget" in stopped["error"]
    assert 500 < stopped["tokens"] <= stopped["token_budget"] <= 2_001
    assert admin_api.post(f"{url}activate/").status_code == 409

    before = service.tokens
    admin_api.post(f"{url}resume/", {"budget": 1})
    embed()
    done = admin_api.get(url).json()
    assert (done["state"], done["error"]) == ("ready", "")
    assert 0 < done["tokens"] - stopped["tokens"] <= service.tokens - before
    assert estimate["tokens"] == pytest.approx(done["tokens"], rel=0.3)


def test_one_refused_text_holds_up_no_other(service, workspace, five, admin_api):
    add(workspace, f"something {POISON}")
    url = deploy(admin_api, SMALL)
    status = admin_api.get(url).json()
    assert (status["state"], status["embedded"], status["failed"]) == ("ready", 5, 1)
    refusal = admin_api.post(f"{url}activate/")
    assert (refusal.status_code, "could not embed 1" in refusal.text) == (409, True)
    assert admin_api.post(f"{url}activate/", {"force": True}).status_code == 200
    [failure] = admin_api.get("/api/v1/status/failures/").json()["results"]
    assert "refused the request as invalid" in failure["error"]


def test_a_passing_rate_limit_is_waited_out(in_use, service, workspace, admin_api):
    service.faults = [Refusal(429, retry_after_ms=300)]
    started = time.monotonic()
    add(workspace, "new")
    assert time.monotonic() - started >= 0.3
    assert admin_api.get(in_use).json()["embedded"] == 6


def limited(service, tokens_a_minute, monkeypatch):
    """Returns an encoder for an account with a quota, whose minutes pass while it sleeps."""
    spec = hosted.probe(f"{service.kind}:some-model", service.provider, Settings())
    service.tokens_a_minute, service.tokens, service.tokens_this_minute = tokens_a_minute, 0, 0
    monkeypatch.setattr(hosted, "sleep", service.next_minute)
    return hosted.HostedEncoder(spec, service.provider)


@pytest.mark.parametrize("kind", ["openai", "azure", "gemini"])
def test_more_than_a_minutes_quota_is_embedded_and_paid_for_once(provide, kind, monkeypatch):
    service, texts = provide(kind), [f"{number} {FILLER}" for number in range(90)]
    encoder = limited(service, 10**9, monkeypatch)
    expected, price = encoder.wholes(texts), service.tokens
    encoder = limited(service, price // 3, monkeypatch)
    before, found = encoder.batch_characters, []
    for _ in range(5):
        with suppress(RateLimited):
            found = found or encoder.wholes(texts)
        service.next_minute()
    assert np.array_equal([each.vector for each in found], [each.vector for each in expected])
    assert service.tokens < 1.1 * price
    assert encoder.batch_characters < before


def test_one_record_of_several_minutes_quota_is_embedded(
    in_use, service, workspace, admin_api, monkeypatch
):
    monkeypatch.setattr(hosted, "sleep", service.next_minute)
    service.tokens_a_minute, service.tokens_this_minute = 300, 0
    add(workspace, " ".join(f"Parcel number {n} came late and was wet." for n in range(100)))
    status = admin_api.get(in_use).json()
    assert (status["embedded"], status["failed"], status["error"]) == (6, 0, "")


def test_a_text_that_can_never_fit_the_quota_is_refused_alone(service, monkeypatch):
    encoder = limited(service, 100, monkeypatch)
    with pytest.raises(TextRefused, match="fewer tokens a minute"):
        encoder.passages(["late " * 200])
    assert len(encoder.passages(["late"])) == 1


def test_requests_shrink_only_for_a_lasting_limit_and_grow_again():
    size = hosted.RequestSize(20_000)
    size.note_rate_limit(20_000)
    assert size.tokens == 20_000
    for _ in range(20):
        size.note_rate_limit(size.tokens)
    assert size.tokens == hosted.MIN_REQUEST_TOKENS
    for _ in range(10 * hosted.SUCCESSES_TO_GROW):
        size.note_success()
    assert size.tokens == 20_000


@pytest.mark.parametrize(
    ("name", "query", "passage"),
    [
        ("embeddinggemma", "task: search result | query: ", "title: none | text: "),
        ("google/embeddinggemma-300m", "task: search result | query: ", "title: none | text: "),
        ("qwen3-embedding", "Instruct: Given a web search query", ""),
        ("hf.co/Qwen/Qwen3-Embedding-0.6B-GGUF", "Instruct: Given a web search query", ""),
        ("mxbai-embed-large", "Represent this sentence", ""),
        ("nomic-embed-text", "search_query: ", "search_document: "),
    ],
)
def test_prefixes_are_known_under_any_tag(name, query, passage):
    for tag in ["", ":latest", ":0.6b-q8_0"]:
        found = catalogue.prefixes(f"ollama:{name}{tag}")
        assert (found[0].startswith(query), found[1]) == (True, passage)


def test_a_version_keeps_the_prefixes_that_it_was_added_with(provide, db, monkeypatch):
    service = provide("ollama")
    with monkeypatch.context() as patch:
        patch.setattr(catalogue, "prefixes", lambda name: None)
        earlier = model_versions.register("ollama:embeddinggemma")
    later = model_versions.register("ollama:embeddinggemma:latest")
    service.requests.clear()
    for version in [earlier, later]:
        encoder = encoder_cache.encoder(ModelVersion.objects.get(pk=version.pk))
        encoder.query("slow")
        encoder.passages(["late"])
    sent = [text for text in service.inputs if text != hosted.FINGERPRINT_TEXT]
    assert sent == ["slow", "late", "task: search result | query: slow", "title: none | text: late"]


@pytest.mark.parametrize(
    ("fault", "words", "pause"),
    [
        (Refusal(401, f"Incorrect API key provided: {KEY}"), "does not accept the key", 300),
        (Refusal(429, retry_after=900), "limiting the rate", 900),
        (Refusal(429, code="insufficient_quota", retry_after_ms=1), "no credit", 300),
        (Refusal(429, kind="insufficient_quota", retry_after_ms=1), "no credit", 300),
        (Refusal(503, retry_after_ms=1), "is not working", 1),
        (Refusal(400), "invalid", 30),
        (Refusal(200), "something other than", 30),
    ],
)
def test_a_lasting_fault_blames_no_record_and_ends_by_itself(
    in_use, service, workspace, admin_api, log_in, caplog, monkeypatch, fault, words, pause
):
    monkeypatch.setattr("openai._base_client.BaseClient._should_retry", lambda *_, **__: False)
    caplog.set_level(logging.INFO)
    service.lasting_fault = fault
    add(workspace, "new")
    status = admin_api.get(in_use).json()
    assert (status["pending"], status["failed"], words in status["error"]) == (1, 0, True)
    retry_at = deployments.active(workspace).retry_at
    assert (retry_at - timezone.now()).total_seconds() == pytest.approx(pause, abs=20)

    answer = search(workspace, "parcel")
    assert (texts(answer), words in answer.notice) == ([FIVE[0]], True)
    client = log_in("admin")
    pages = client.get("/w/shop/search/?q=parcel").text + client.get("/w/shop/models/").text
    assert "words only" in pages
    assert KEY not in pages + caplog.text + str(
        [list(m.objects.values()) for m in apps.get_models()]
    )

    service.lasting_fault = None
    Deployment.objects.update(retry_at=timezone.now())
    embed()
    assert admin_api.get(in_use).json().items() >= {"pending": 0, "error": ""}.items()


def test_a_slow_provider_costs_one_search_its_time_out(
    service, workspace, five, admin_api, monkeypatch
):
    monkeypatch.setattr(protocol, "QUERY_SECONDS", 1.0)
    admin_api.post(f"{deploy(admin_api, SMALL)}activate/")
    service.delay, sent = 2, len(service.requests)
    for _ in range(3):
        answer = search(workspace, "parcel")
        assert (texts(answer), "in time" in answer.notice) == ([FIVE[0]], True)
    assert len(service.requests) == sent + 1


def test_an_outage_gives_keyword_results_and_allows_a_rollback(
    in_use, service, workspace, admin_api
):
    service.close()
    answer = admin_api.get("/api/v1/search/?q=parcel").json()
    assert [(r["text"], r["match"]) for r in answer["results"]] == [(FIVE[0], "keyword")]
    assert "cannot be reached" in answer["notice"]
    assert texts(search(workspace, "parcel", "semantic")) == FIVE[:1]
    assert texts(search(workspace, "parcel", min_similarity=0.1)) == []
    first = workspace.deployments.earliest("id")
    assert admin_api.post(f"/api/v1/deployments/{first.pk}/activate/").status_code == 200
    assert texts(search(workspace, "slow delivery"))[0] == FIVE[0]


def test_a_model_that_changes_under_its_name_is_never_mixed_in(
    in_use, service, workspace, admin_api
):
    candidate = deploy(admin_api, "openai:other")
    assert deploy(admin_api, SMALL) == in_use
    service.weights = 1
    add(workspace, "new")
    assert admin_api.get(in_use).json()["embedded"] == 5
    assert admin_api.get(candidate).json()["state"] == "failed"
    answer = search(workspace, "parcel")
    assert (answer.results[0].similarity, "no longer the model" in answer.notice) == (None, True)

    again = deploy(admin_api, SMALL)
    assert again != in_use
    assert admin_api.post(f"{again}activate/").status_code == 200
    assert search(workspace, "new").results[0].similarity == pytest.approx(1)


def test_vectors_that_are_not_unit_length_are_scaled(in_use, workspace):
    stored = deployments.active(workspace).embeddings().earliest("id")
    assert np.linalg.norm(np.frombuffer(stored.vector, "<f4")) == pytest.approx(1)
    assert stored.length > 2


@pytest.mark.parametrize(
    ("model", "words"),
    [("azure:x", "has not set up"), ("openai:missing", "has no model"), ("gemini:x", "the key")],
)
def test_a_wrong_name_or_key_is_refused_at_once(provide, service, admin_api, model, words):
    provide("gemini").key = "another"
    response = admin_api.post("/api/v1/deployments/", {"model": model, "url": service.url})
    assert (response.status_code, words in response.text, KEY in response.text) == (
        400,
        True,
        False,
    )


def test_a_redirect_is_not_followed(provide, service, admin_api):
    elsewhere = provide("ollama")
    service.lasting_fault = Refusal(307, Location=f"{elsewhere.url}/embeddings")
    assert admin_api.post("/api/v1/deployments/", {"model": SMALL}).status_code == 400
    assert not elsewhere.requests


def test_providers_come_from_the_environment():
    found = providers.from_environment(
        {
            "OPENAI_API_KEY": "meant for another program",
            "EMBEDSITE_PROVIDER_GEMINI_KEY": f"{KEY}\n",
            "EMBEDSITE_PROVIDER_LAB_URL": "http://127.0.0.1:1/v1",
            "EMBEDSITE_PROVIDER_LAB_PRICE": "0.5",
        }
    )
    assert {name: each.kind for name, each in found.items()} == {
        "gemini": "gemini",
        "lab": "compatible",
    }
    assert (found["gemini"].key, found["lab"].price("any")) == (KEY, 0.5)
    assert KEY not in repr(found)


@pytest.mark.parametrize(
    "setting", ["AZURE_KEY=k", "OPENAI_PRICE=free", "OPENAI_KEY=a b", "X1_KIND=y", "OPENAI_KYE=k"]
)
def test_a_bad_setting_is_named(setting):
    name, value = f"EMBEDSITE_PROVIDER_{setting}".split("=")
    with pytest.raises(ValueError, match="EMBEDSITE_PROVIDER_"):
        providers.from_environment({name: value})
