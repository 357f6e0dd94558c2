"""For the few look-ups that every search makes, where building the SQL costs most of the time."""

from typing import TypeVar

from django.db import models

M = TypeVar("M", bound=models.Model)


def raw_one(model: type[M], sql: str, *parameters: object) -> M | None:
    return next(iter(model._default_manager.raw(sql, parameters)), None)


def raw_get(model: type[M], pk: int) -> M:
    if row := raw_one(model, f"SELECT * FROM {model._meta.db_table} WHERE id = %s", pk):
        return row
    raise model.DoesNotExist  # type: ignore[attr-defined]
