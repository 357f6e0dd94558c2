import numpy as np
import pytest
import torch

from core import projection
from evaluation.inspector import hard_words, pairs, vocabulary_map
from evaluation.inspector.tokens import Vocabulary
from search.query.options import Options
from search.registry import deployments
from tests.helpers import FIVE, LONG, add, deploy, make_workspace, search

pytestmark = pytest.mark.sqlite


def test_tokens_are_those_that_the_model_is_given(encoder, stock_model):
    text = "Unboxing 👍"
    [passage] = Vocabulary(encoder).passages(text, "")
    assert passage.ids == stock_model.tokenizer(text)["input_ids"]
    kinds = ["special", "word", "subword", "subword", "unknown", "special"]
    assert [token.kind for token in passage.tokens] == kinds


@pytest.fixture
def inspect(workspace, five, encoder):
    def inspecting(query, feedback, part=None):
        deployment = deployments.active(workspace)
        return pairs.inspect(deployment, encoder, query, Options(), feedback, part)

    return inspecting


def test_heat_maps_are_the_models_own_cosines(inspect, stock_model):
    query, text = "the bank", "I sat on the river bank"
    found = inspect(query, text)
    free, contextual = (
        np.array([[cell.similarity for cell in cells] for _, cells in found[name].rows])
        for name in ["context_free", "contextual"]
    )
    outputs = [stock_model.encode(each, output_value="token_embeddings") for each in [text, query]]
    wanted = torch.cosine_similarity(outputs[0][:, None], outputs[1][None], dim=2)
    assert contextual == pytest.approx(wanted.numpy(), abs=1e-4)
    assert (free[-2, -2], contextual[-2, -2] < 0.95) == (pytest.approx(1), True)


def test_a_long_text_shows_its_statements_and_maps_the_best(inspect):
    found = inspect("blender on fire", LONG)
    assert found["part"] == len(found["statements"]) == 37
    assert inspect("blender on fire", LONG, 2)["part"] == 2


def test_the_figures_are_those_of_the_search(inspect, workspace):
    [record] = add(workspace, "Quick delivery once. This delivery was slow, but the pan is fine.")
    answer, found = search(workspace, "slow delivery"), inspect("slow delivery", record)
    [result] = [each for each in answer.results if each.record == record]
    assert (found["similarity"], found["threshold"]) == (result.similarity, answer.min_similarity)
    assert (found["best"].start, found["best"].tone) == (result.span[0], "complaint")
    assert sorted(found["best"].words) == ["delivery", "slow"]


def test_nearest_tokens(encoder):
    nearest = vocabulary_map.nearest(encoder, Vocabulary(encoder).find("Delivery"))
    assert "deliveries" in [token.text for token, _ in nearest[:5]]


@pytest.mark.parametrize("exact", [1000, 100])
def test_the_layout_keeps_a_family_of_tokens_together(monkeypatch, exact):
    monkeypatch.setattr(projection, "EXACT", exact)
    monkeypatch.setattr(projection, "GROUP", 20)
    chance = np.random.default_rng(0)
    families = np.arange(600) % 6
    vectors = (chance.normal(size=(6, 24))[families] + chance.normal(0, 0.3, (600, 24))).astype(
        "f4"
    )
    points = projection.positions(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
    nearest = np.linalg.norm(points[:, None] - points, axis=2).argsort()[:, 1]
    assert np.mean(families[nearest] == families) > 0.98
    assert (points.min(), points.max()) == pytest.approx((0, 1), abs=1e-6)


def test_hard_words_are_those_of_this_workspace(workspace, encoder):
    add(workspace, *FIVE, "Zorblatt refund 👍", "zorblatt zorblatt E4012")
    add(make_workspace("other"), "quuxified")
    report = hard_words.report(workspace, encoder)
    assert report.shredded[0][:2] == ("zorblatt", 2)
    assert "quuxified" not in [word.text for word in report.shredded]
    assert [word.text for word in report.unknown] == ["👍"]


def test_the_pages_escape_text_and_explain_what_they_cannot_show(
    workspace, log_in, admin_api, provide
):
    client = log_in("viewer")
    assert "first feedback" in client.get("/w/shop/inspect/words/").text
    [record] = add(workspace, "<script>alert(1)</script>")
    for query in [
        {"record": record.pk, "q": "<b>"},
        {"text": "\u200b", "q": "\u200b"},
        {"part": 9, "q": "a", "text": "b"},
    ]:
        page = client.get("/w/shop/inspect/", query)
        assert (page.status_code, "<script>alert" in page.text, "<b>" in page.text) == (
            200,
            False,
            False,
        )
    for query in [{"q": "x" * 2001}, {"text": "\0"}, {"record": "x"}]:
        assert client.get("/w/shop/inspect/", query).status_code == 400
    [theirs] = add(make_workspace("other"), "secret")
    assert client.get("/w/shop/inspect/", {"record": theirs.pk}).status_code == 404

    provide()
    admin_api.post(f"{deploy(admin_api, 'openai:x')}activate/")
    assert "does not show its tokens" in client.get("/w/shop/inspect/vocabulary/").text
