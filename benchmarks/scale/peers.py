"""The other ways of finding the nearest ten. Each builds what it needs once."""

import os
import struct
from functools import partial
from typing import Any

import numpy as np
import psycopg

from benchmarks.scale.corpus import KEEPS, MATCHES, Corpus, Measured

CONDITIONS = {"none": "true", "50%": "of2 = 0", "1%": "of100 = 7", "0.1%": "of1000 = 7"}


def numpy(corpus: Corpus) -> Measured:
    matrix = np.array(corpus.vectors)

    def top_ten(every: int, rest: int, query: Any) -> Any:
        return np.argpartition(-(matrix[rest::every] @ query), 10)[:10] * every + rest

    found = {keeps: corpus.measure(keeps, partial(top_ten, *KEEPS[keeps]), 60) for keeps in KEEPS}
    return found | {MATCHES: corpus.measure_matches(lambda q, c: np.flatnonzero(matrix @ q >= c))}


def build_chroma(corpus: Corpus) -> Any:
    os.environ["ANONYMIZED_TELEMETRY"] = "False"
    import chromadb

    client = chromadb.PersistentClient(str(corpus.folder / f"chroma-{corpus.size}"))
    space = {"hnsw:space": "cosine"}
    records = client.get_or_create_collection("records", metadata=space, embedding_function=None)
    for start in range(records.count(), corpus.size, 5_000):
        numbers = range(start, min(start + 5_000, corpus.size))
        fields: Any = [{f"of{every}": n % every for every in [2, 100, 1000]} for n in numbers]
        records.add(list(map(str, numbers)), np.array(corpus.vectors[numbers]), fields)
    return records


def chroma(corpus: Corpus) -> Measured:
    records = build_chroma(corpus)

    def top_ten(every: int, rest: int, query: Any) -> list[int]:
        where = {f"of{every}": rest} if every > 1 else None
        return list(map(int, records.query([query], where=where, include=[])["ids"][0]))

    return {
        keeps: corpus.measure(
            keeps, partial(top_ten, *KEEPS[keeps]), 200 if keeps == "none" else 10
        )
        for keeps in KEEPS
    }


def build_pgvector(corpus: Corpus, url: str) -> None:
    with psycopg.connect(url) as database:
        if database.execute("SELECT to_regclass('plain')").fetchall()[0][0]:
            return
        database.execute("CREATE EXTENSION IF NOT EXISTS vector")
        database.execute(
            "CREATE TABLE plain (n int, of2 int, of100 int, of1000 int, v vector(384))"
        )
        with database.cursor().copy("COPY plain FROM STDIN (FORMAT BINARY)") as copy:
            copy.set_types([*["int4"] * 4, "bytea"])
            for n, vector in enumerate(corpus.vectors):
                packed = struct.pack(">HH", len(vector), 0) + vector.astype(">f4").tobytes()
                copy.write_row([n, n % 2, n % 100, n % 1000, packed])
        database.execute("CREATE INDEX ON plain USING hnsw (v vector_cosine_ops); ANALYZE plain")


def pgvector(corpus: Corpus, url: str) -> Measured:
    """Measures one table and an HNSW index, as its README begins, with the default settings."""
    build_pgvector(corpus, url)
    sql = "SELECT n FROM plain WHERE {} ORDER BY v <=> %s::vector LIMIT 10"
    return {
        keeps: _run(corpus, url, keeps, "RESET ALL", sql.format(condition), 60)
        for keeps, condition in CONDITIONS.items()
    }


def _run(
    corpus: Corpus, url: str, keeps: str, tuning: str, sql: str, queries: int = 200
) -> dict[str, float]:
    with psycopg.connect(url, autocommit=True, prepare_threshold=None) as database:
        database.execute(f"{tuning}; SET jit = off")

        def top_ten(query: Any) -> list[int]:
            literal = f"[{','.join(['%.6f'] * len(query)) % tuple(query.tolist())}]"
            return [number for (number,) in database.execute(sql, [literal])]

        return corpus.measure(keeps, top_ten, queries)
