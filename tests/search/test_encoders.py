import re
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from search.encoders import catalogue, devices, hub, openvino_runtime, stock
from search.encoders.chunker import split
from tests.helpers import E5, FIVE, LONG, load, spec_of

pytestmark = pytest.mark.slow

TEXTS = [*FIVE, LONG, "भुगतान विफल हो गया", "👍", "x" * 3000, "a [SEP] b", "你好。" * 300]


def lowest_cosine(encoder, model):
    cosines = []
    for text, found in zip(TEXTS, encoder.passages(TEXTS), strict=True):
        pieces = [encoder.spec.passage_prefix + text[start:end] for start, end in found.spans]
        assert max(map(len, model.tokenizer(pieces)["input_ids"])) <= encoder.spec.token_limit
        cosines += list((found.vectors * model.encode(pieces, normalize_embeddings=True)).sum(1))
    query = model.encode(encoder.spec.query_prefix + FIVE[0], normalize_embeddings=True)
    return min(*cosines, encoder.query(FIVE[0]) @ query)


@pytest.mark.parametrize("name", [catalogue.STANDARD, E5])
@pytest.mark.parametrize("precision", openvino_runtime.precisions())
def test_the_fast_path_agrees_with_stock(name, precision):
    encoder = load(spec_of(name), precision)
    assert encoder.runtime.label == f"OpenVINO {precision}" or devices.preferred() != "cpu"
    assert lowest_cosine(encoder, stock.load(hub.snapshot(name))) >= 0.999


def test_a_model_that_cannot_be_converted_runs_on_torch(
    encoder, stock_model, tmp_path, monkeypatch
):
    monkeypatch.setattr(openvino_runtime, "convert", lambda model: 1 / 0)
    slow = load(encoder.spec, cache=tmp_path)
    assert slow.runtime.label.startswith("torch")
    assert lowest_cosine(slow, stock_model) >= 0.999


def test_a_runtime_that_disagrees_with_stock_is_not_used(encoder, monkeypatch):
    def noise(self, batches):
        return [np.ones((len(ids), 384), "f4") for ids, _ in batches]

    monkeypatch.setattr(openvino_runtime.OpenVinoRuntime, "run_many", noise)
    assert load(encoder.spec).runtime.label.startswith("torch")


def test_the_bulk_runtime_recovers_from_an_error(encoder):
    too_long = np.ones((1, 600), np.int64)
    with pytest.raises(RuntimeError):
        encoder.runtime.run_many([(too_long, too_long)])
    assert len(encoder.passages(FIVE)) == 5


def test_probing_finds_what_a_model_needs():
    spec = replace(spec_of(E5), revision="")
    assert (spec.dimension, spec.token_limit, spec.licence) == (384, 512, "mit")
    assert (spec.query_prefix, spec.passage_prefix, spec.pooling) == (
        "query: ",
        "passage: ",
        "mean",
    )


@given(st.text("ab .\n", min_size=40, max_size=600).filter(str.strip), st.integers(16, 64))
def test_passages_cover_every_token_and_are_neither_long_nor_scraps(text, size):
    tokens = [match.span() for match in re.finditer(r"\S", text)]
    spans = split(text, tokens, size)
    assert all(any(start <= a and b <= end for start, end in spans) for a, b in tokens)
    for start, end in spans:
        assert min(size // 3, len(tokens)) <= len("".join(text[start:end].split())) <= size
    assert all(before[1] < after[1] for before, after in pairwise(spans))
