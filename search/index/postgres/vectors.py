"""Copies embeddings into pgvector, at half precision, which moves a cosine by about 0.0001."""

import struct

import numpy as np
from django.db import connection

from search.index import stored
from search.models import Deployment


def add(deployment: Deployment, records: list[int]) -> None:
    space = deployment.workspace_id, deployment.version_id
    header = struct.pack(">HH", deployment.version.dimension, 0)
    for block in stored.blocks(deployment, np.array(records, np.int64)):
        columns = block.embeddings.tolist(), block.records.tolist(), block.vectors.astype(">f2")
        with (
            connection.wrap_database_errors,
            connection.cursor() as cursor,
            cursor.copy("COPY search_vector FROM STDIN (FORMAT BINARY)") as copy,
        ):
            copy.set_types([*["int8"] * 4, "bytea"])
            for embedding, record, vector in zip(*columns, strict=True):
                copy.write_row([embedding, *space, record, header + vector.tobytes()])
