"""A real server under constant searches and writes, through a backfill, a switch and a rollback."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from tests.helpers import E5, FIVE, load, messages, spec_of, until


def test_no_failed_request_no_mixed_score_and_no_missing_record(site, encoder):
    encoders = {encoder.spec.name: encoder, E5: load(spec_of(E5))}
    site.key = site.run("create_api_key", "--role", "admin").stdout.strip()
    site.serve()
    steady = site.call("feedback/", [{"text": text} for text in messages(400)])
    edited = {steady.pop()["id"] for _ in range(10)}
    site.settled()
    stop, answers = threading.Event(), []

    def keep_searching(query):
        seen = {record["id"] for record in steady}
        while not stop.is_set():
            everything = {"min_similarity": -1, "tone": "any", "top_k": 1000}
            answer = site.call("search/", q=query, mode="semantic", **everything)
            found = {result["id"] for result in answer["results"]} - edited
            assert found >= seen
            assert not answer["notice"]
            seen = found
            answers.append((answer["model"], query, answer["results"]))

    def keep_writing():
        chance = random.Random(0)
        for number in count():
            if number < 590:  # All the records have to fit in one answer.
                site.call("feedback/", {"text": f"{chance.choice(FIVE)} (visit {number})"})
            change = {"text": f"{chance.choice(FIVE)} (edit {number})"}
            site.call(f"feedback/{chance.choice(sorted(edited))}/", change, "PATCH")
            if stop.wait(0.05):
                return

    def activate(deployment):
        assert site.call(f"deployments/{deployment['id']}/activate/", {})["state"] == "active"
        enough = len(answers) + 12
        until(lambda: len(answers) >= enough or any(worker.done() for worker in workers))
        assert answers[-1][0] == deployment["model"]

    with ThreadPoolExecutor() as pool:
        workers = [pool.submit(keep_searching, q) for q in ["slow delivery", "billing error"]]
        workers.append(pool.submit(keep_writing))
        try:
            [old] = site.call("deployments/")["results"]
            new = site.call("deployments/", {"model": E5})
            until(lambda: site.call(f"deployments/{new['id']}/")["state"] == "ready")
            for deployment in [new, old, new, old]:
                activate(deployment)
        finally:
            stop.set()
            for worker in workers:
                worker.result()

    status = site.settled()
    assert status["embedded"] == status["total"] > 400
    for model, own in encoders.items():
        scores = {
            (q, r["passage"], r["similarity"])
            for m, q, results in answers
            if m == model
            for r in results
        }
        texts = list({text for _, text, _ in scores})
        vectors = {
            text: found.vectors[0] for text, found in zip(texts, own.passages(texts), strict=True)
        }
        queries = {query: own.query(query) for query in {query for query, _, _ in scores}}
        assert len(scores) > 800
        assert max(abs(queries[q] @ vectors[text] - s) for q, text, s in scores) == pytest.approx(
            0, abs=0.01
        )
