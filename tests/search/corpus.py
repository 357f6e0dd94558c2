"""Made-up vectors in a real index."""

from functools import partial

import numpy as np

from feedback import erasure
from feedback.filters import Filters
from feedback.models import fingerprint
from search.embed import claims, embedder
from search.encoders.encoder import unit
from search.index import terms
from search.index.spaces import Space
from search.models import Deployment, ModelVersion
from search.query.scores import Scores
from tests.helpers import make_workspace, store
from workspaces.models import Workspace


class Corpus:
    """Clustered vectors, stored by the code that stores real ones."""

    def __init__(self, seed=0, dimension=48, crowding=0, workspace=None):
        self.chance, self.vectors, self.dimension = np.random.default_rng(seed), {}, dimension
        self.topics = self.chance.standard_normal((20, dimension))
        self.topics += crowding * self.chance.standard_normal(dimension)
        self.workspace = workspace or make_workspace(f"w{Workspace.objects.count()}")
        version = ModelVersion.objects.create(name="made", dimension=dimension, token_limit=8)
        self.deployment = Deployment.objects.create(workspace=self.workspace, version=version)

    def near(self, topic, count=1):
        noise = self.chance.standard_normal((count, self.dimension))
        return unit((self.topics[topic] + noise).astype("f4"))

    def add(self, count, most_parts=1, topic=None, repeating=None, **fields):
        texts = [f"text {self.chance.integers(2**60)}" for _ in range(count)]
        records = store(self.workspace, *({"text": text} | fields for text in texts))
        with claims.batch(self.deployment, count, 10**9) as items:
            encoded = {}
            for item in items:
                own = self.chance.integers(19) if topic is None else topic
                parts = self.near(own, self.chance.integers(1, most_parts + 1))
                self.vectors[item.feedback_id] = parts = parts if repeating is None else repeating
                encoded[item] = [
                    embedder.Part(
                        0, 1, fingerprint(str(each)), each.tobytes(), 1, 0, 1, terms.signature([])
                    )
                    for each in parts
                ]
            embedder.store(self.deployment, encoded)
        return [record.pk for record in records]

    def remove(self, records):
        erasure.erase(self.workspace, records)
        for record in records:
            del self.vectors[record]

    def exact(self, query, records=None):
        wanted = self.vectors.keys() if records is None else self.vectors.keys() & set(records)
        scores = {record: float((self.vectors[record] @ query).max()) for record in wanted}
        return dict(sorted(scores.items(), key=lambda pair: -pair[1]))

    def scores(self, query):
        return Scores(Space(self.deployment).contents, query)

    def nearest(self, query, count, filters=None):
        scores = self.scores(query)
        keep = partial((filters or Filters()).passes, self.workspace.pk)
        return scores.statements.records[scores.nearest_records(count, keep)].tolist()
