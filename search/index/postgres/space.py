"""Searches pgvector: by its graph where many records are admitted, and otherwise all of them."""

import time
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from django.db import connection

from feedback.filters import Filters
from search.encoders.spec import Ids, Vectors
from search.index import ids, scan
from search.index.postgres import graphs
from search.index.postgres.schema import SAMPLED
from search.index.scan import Count, Hit, Scan, Space, best_hits
from workspaces.models import Workspace
from workspaces.raw import fetch

# How many candidates a walk through the graph keeps. pgvector allows 1,000.
BREADTH_AT_A_MILLION = 500
LEAST_BREADTH, MOST_BREADTH = 300, 1_000
SAMPLE = 8_000
LEAST_SAMPLED_HITS = 8
# The size of a filter only steers the choice of method, so it may be a little out of date.
REMEMBERED_SECONDS = 60


class PostgresSpace(Space):
    def scan(self, query: Vectors) -> Scan:
        return PostgresScan(self, f"[{','.join(['%.6f'] * len(query)) % tuple(query.tolist())}]")

    def maintain(self) -> None:
        if self.size > scan.EXACT // 2:
            graphs.ensure(self.deployment)


class Filtered(NamedTuple):
    sql: str
    values: tuple[Any, ...]
    size: int  # At least, if it is over EXACT.


@dataclass(frozen=True, eq=False)
class PostgresScan(Scan):
    space: PostgresSpace
    query: str

    def _top(self, limit: int) -> list[Hit]:
        if self._is_large and 2 * limit <= MOST_BREADTH:
            # The last candidates of a walk are often not the nearest, so some must be to spare.
            hits = _hits(self._walk(4 * limit), limit + limit // 2 + 1)
            if len(hits) > limit + limit // 2:
                return [hit for hit in hits[:limit] if hit.similarity >= self.floor]
        parts = 4 * limit
        while True:
            hits = _hits(rows := self._nearest(parts), limit)
            if len(hits) == limit or len(rows) < parts:
                return hits
            parts *= 8

    def _records(self) -> Ids:
        sql, values = self._scored()
        return ids.from_sql(f"SELECT DISTINCT feedback_id AS id FROM ({sql}) AS scored", values)

    def _count(self) -> Count:
        if not self._is_large or self.floor <= -1:
            sql, values = self._scored()
            sql = f"SELECT count(DISTINCT feedback_id) FROM ({sql}) AS scored"
            return Count(fetch(sql, values)[0][0])
        stride = SAMPLED * (1 + self.space.size // (SAMPLED * SAMPLE))
        where, values = self._conditions(one_by_one=True)
        [(hits,)] = fetch(
            f"""SELECT count(*) FROM (
                SELECT * FROM search_vector v WHERE {graphs.condition(self.space.deployment)}
                AND mod(embedding_id, {SAMPLED}) = 0 AND mod(embedding_id, {stride}) = 0
                AND -(vector <#> %s::halfvec) >= %s OFFSET 0
            ) v WHERE {where} AND NOT EXISTS (
                SELECT FROM search_vector w WHERE w.feedback_id = v.feedback_id
                AND w.version_id = v.version_id AND w.embedding_id < v.embedding_id
                AND -(w.vector <#> %s::halfvec) >= %s OFFSET 0
            )""",
            [self.query, self.floor, *values, self.query, self.floor],
        )
        if hits >= LEAST_SAMPLED_HITS:
            return Count(hits * stride, is_estimate=True)
        found = len({row[0] for row in self._walk(MOST_BREADTH) if row[2] >= self.floor})
        return Count(max(found, hits * stride * (found == MOST_BREADTH)), is_estimate=True)

    def _walk(self, parts: int) -> list[tuple[Any, ...]]:
        deployment, (where, values) = self.space.deployment, self._conditions(one_by_one=True)
        share = min(self._filtered.size / self.space.size, 1) if self.filters else 1
        least = max(BREADTH_AT_A_MILLION * (self.space.size / 1e6) ** 0.2, LEAST_BREADTH)
        breadth = min(round(max(least, parts / share)), MOST_BREADTH)
        order = f"{graphs.indexed(deployment)} <#> {graphs.indexed(deployment, '%s::halfvec')}"
        with connection.cursor() as cursor:
            # One round trip, and so one transaction, which is as long as these settings last.
            cursor.execute(
                f"""SET LOCAL hnsw.ef_search = {breadth}; SET LOCAL enable_sort = off;
                SELECT feedback_id, embedding_id, {COSINE} FROM search_vector v
                WHERE {where} ORDER BY {order} LIMIT {parts}""",
                [self.query, *values, self.query],
            )
            while cursor.nextset():
                pass
            return list(cursor.fetchall())

    def _nearest(self, parts: int) -> list[tuple[Any, ...]]:
        sql, values = self._scored()
        return fetch(f"{sql} ORDER BY 3 DESC, 1 DESC LIMIT {parts}", values)

    def _scored(self) -> tuple[str, list[Any]]:
        where, values = self._conditions(one_by_one=False)
        sql = f"SELECT feedback_id, embedding_id, {COSINE} FROM search_vector v WHERE {where}"
        if self.floor <= -1:
            return sql, [self.query, *values]
        return f"{sql} AND {COSINE} >= %s", [self.query, *values, self.query, self.floor]

    def _conditions(self, one_by_one: bool) -> tuple[str, list[Any]]:
        """`one_by_one` keeps the planner from starting with the filters."""
        conditions, values = [graphs.condition(self.space.deployment)], []
        if self.only is not None:
            conditions.append("feedback_id = ANY(%s::bigint[])")
            values.append(ids.listed(self.only))
        if len(self.but):
            conditions.append("feedback_id <> ALL(%s::bigint[])")
            values.append(ids.listed(self.but))
        if self.filters:
            passing = f"SELECT FROM ({self._filtered.sql}) AS f WHERE f.id = v.feedback_id"
            conditions.append(f"EXISTS ({passing} {'OFFSET 0' * one_by_one})")
            values += self._filtered.values
        return " AND ".join(conditions), values

    @property
    def _is_large(self) -> bool:
        if self.only is not None or self.space.size <= scan.EXACT:
            return False
        return not self.filters or self._filtered.size > scan.EXACT

    @cached_property
    def _filtered(self) -> Filtered:
        return _measured(self.space, self.filters)


COSINE = "(1 - (vector <=> %s::halfvec))"
_known: dict[str, Filtered] = {}


def _hits(rows: list[tuple[Any, ...]], limit: int) -> list[Hit]:
    if not rows:
        return []
    records, embeddings, cosines = map(np.array, zip(*rows, strict=True))
    return best_hits(records, embeddings, cosines, limit)


def _measured(space: Space, filters: Filters) -> Filtered:
    workspace_id = space.deployment.workspace_id
    key = repr((workspace_id, filters, time.monotonic() // REMEMBERED_SECONDS))
    if (known := _known.get(key)) and not filters.groups:
        return known
    sql, values = filters.apply(Workspace(workspace_id)).values("id").query.sql_with_params()
    # Beyond half of the records, more make no difference to the walk.
    most = min(max(scan.EXACT + 1, space.size // 2), 25 * scan.EXACT)
    [(size,)] = fetch(f"SELECT count(*) FROM ({sql} LIMIT {most}) AS passing", values)
    if len(_known) > 500:
        _known.clear()
    _known[key] = found = Filtered(sql, values, max(size, 1))
    return found
