"""Qdrant Edge: an HNSW graph over int8 vectors, with an index for each filtered field."""

import time
from functools import partial
from typing import Any

from benchmarks.scale.corpus import KEEPS, MATCHES, Corpus, Measured

# It is timed at the first of these that finds enough of the nearest ten.
BEAMS, RECALL = [32, 64, 128, 256, 512, 1_024, 2_048], 0.99
BATCH = 5_000


def measure(corpus: Corpus) -> Measured:
    import qdrant_edge as edge

    path, found = corpus.folder / f"qdrant-{corpus.size}", {}
    if not (done := path.with_suffix(".seconds")).exists():
        path.mkdir(exist_ok=True)
        done.write_text(str(_build(corpus, str(path))))
    shard = edge.EdgeShard.load(str(path))
    # Without rescoring more than it returns, it stays under the recall at any beam.
    rescored = edge.QuantizationSearchParams(rescore=True, oversampling=2)

    def search(keeps: str, beam: int, query: Any, least: float | None = None) -> list[int]:
        every, rest = KEEPS[keeps]
        kept = [edge.FieldCondition(f"of{every}", edge.MatchValue(rest))]
        request = edge.SearchRequest(
            edge.Query.Nearest(query.tolist()),
            limit=10 if least is None else corpus.matches,
            filter=edge.Filter(kept) if every > 1 else None,
            params=edge.SearchParams(beam, quantization=rescored),
            score_threshold=least,
        )
        return [point.id for point in shard.search(request)]

    for keeps in KEEPS:
        for beam in BEAMS:
            found[keeps] = corpus.measure(keeps, partial(search, keeps, beam)) | {"hnsw_ef": beam}
            if found[keeps]["recall"] >= RECALL:
                break
    found[MATCHES] = corpus.measure_matches(partial(search, "none", corpus.matches))
    return found | {"build": {"seconds": float(done.read_text())}}


def _build(corpus: Corpus, path: str) -> float:
    import qdrant_edge as edge

    started, fields = time.monotonic(), [every for every, _ in KEEPS.values() if every > 1]
    config = edge.EdgeConfig(
        edge.EdgeVectorParams(corpus.vectors.shape[1], edge.Distance.Dot),
        quantization_config=edge.ScalarQuantizationConfig(edge.ScalarType.Int8, always_ram=True),
        optimizers=edge.EdgeOptimizersConfig(default_segment_number=1, max_segment_size=2**24),
    )
    shard = edge.EdgeShard.create(path, config)
    for every in fields:
        kind = edge.PayloadSchemaType.Integer
        shard.update(edge.UpdateOperation.create_field_index(f"of{every}", kind))
    for start in range(0, corpus.size, BATCH):
        points = [
            edge.Point(number, vector, {f"of{every}": number % every for every in fields})
            for number, vector in enumerate(corpus.vectors[start : start + BATCH].tolist(), start)
        ]
        shard.update(edge.UpdateOperation.upsert_points(points))
    while shard.optimize():
        pass
    shard.close()
    return time.monotonic() - started
