"""Which records have which values of a field: source, category, language, or one of their own.

An own field that holds a list has each of its values. A list is a JSON array, or a text with
semicolons, as in `firefox;settings;`. Text matches text, and a number any way of writing it: `10`
finds 10, 10.0 and "10". Only hashes of the values are kept.
"""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from django.db.models import QuerySet

from core import ids
from core.arrays import Ids, grouped, run_starts
from feedback.extracts.extract import Columns, Extract
from feedback.extracts.facts import Facts
from feedback.metadata import MAX_VALUE_LENGTH, METADATA, items_in
from feedback.models import Feedback

COLUMNS = ["source", "category", "language"]
OFFERED = 30
TEXTS = 1  # The key of the records' own texts, which is no field's hash.
NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,30})(\.[0-9]{1,30})?(e[-+]?[0-9]{1,2})?")
# The last two bits of a hash mark a number, and a whole list or long text, which is never listed.
IS_NUMBER, UNLISTED, KINDS = 1, 2, 3


class Commonest(NamedTuple):
    distinct: int  # How many values there are.
    records: dict[str, Facts]  # Of the commonest values, by falling size and then by name.

    @classmethod
    def of(cls, found: dict[str, Facts], distinct: int | None = None) -> "Commonest":
        in_use = [text for text, own in found.items() if own.size]
        in_use.sort(key=lambda text: (-found[text].size, text))
        return cls(distinct or len(in_use), {text: found[text] for text in in_use})


def _read_labels(records: QuerySet[Feedback]) -> Iterator[tuple[int, int, int]]:
    hash_of = cache(_hash)
    for pk, text_hash, *labels in records.values_list("id", "text_hash", *COLUMNS):
        yield TEXTS, pk, int(text_hash[:15] or "0", 16)
        for field, label in zip(COLUMNS, labels, strict=True):
            yield hash_of(field), pk, hash_of(label)


def _read_own_fields(records: QuerySet[Feedback]) -> Iterator[tuple[int, int, int]]:
    hash_of = cache(_hash)
    for pk, own in records.values_list("id", "metadata").iterator(1_100):
        for name, value in own.items():
            key = hash_of(METADATA + name)
            for hashed in _spelt_out(value):
                yield key, pk, hashed


# Apart, since a survey may have hundreds of own fields that no page asks for.
LABELS = Extract("labels", Feedback, {"hashes": "<i8"}, _read_labels)
OWN_FIELDS = Extract("own fields", Feedback, {"hashes": "<i8"}, _read_own_fields)


def having(facts: Facts, field: str, texts: Sequence[str]) -> Facts:
    """Return the records whose field has any of these values."""
    rows = _rows(facts.workspace_id, field)
    hashes = rows["hashes"]
    is_found = np.zeros(len(hashes), bool)
    for text in texts:
        is_found |= hashes & ~KINDS == _hash(text)
        if number := _respelt(field, text):
            is_found |= hashes == _hash(number) | IS_NUMBER
    records = rows["records"].compress(is_found)
    return facts.among(records[run_starts(records)])


def commonest(facts: Facts, field: str, limit: int | None = None) -> Commonest:
    """Group records by a field, each value with just those that `having` would find."""
    rows = _rows(facts.workspace_id, field)
    hashes = rows["hashes"] & ~IS_NUMBER
    is_listed = facts.holds(rows["records"]) & (hashes & UNLISTED == 0) & (hashes != _hash(""))
    hashes, records = hashes.compress(is_listed), rows["records"].compress(is_listed)
    distinct, sizes = np.unique(hashes, return_counts=True)
    chosen = np.sort(distinct[np.argsort(-sizes, kind="stable")[:limit]])
    groups = _grouped(records, hashes, chosen)
    texts = _texts(field, [int(own[0]) for own in groups])
    # A text with a semicolon, or a number's other spelling, finds more than its own hash.
    found = {
        text: having(facts, field, [text])
        if ";" in text or _respelt(field, text)
        else facts.among(own)
        for hashed, own in zip(chosen.tolist(), groups, strict=True)
        if (text := texts.get(hashed))  # Unless its record has changed meanwhile.
    }
    return Commonest.of(found, len(distinct))


def offered(facts: Facts, name: str) -> list[str]:
    """Return the commonest values of an own field, to offer as filters."""
    return list(commonest(facts, METADATA + name, OFFERED).records)


def texts_by_record(workspace_id: int) -> Columns:
    """Return all the `records`, with `hashes` that are equal where their texts are."""
    return LABELS.of(workspace_id).rows(TEXTS)


def _rows(workspace_id: int, field: str) -> Columns:
    return (LABELS if field in COLUMNS else OWN_FIELDS).of(workspace_id).rows(_hash(field))


def _grouped(records: Ids, hashes: Ids, chosen: Ids) -> list[Ids]:
    """Return the records of each of the chosen hashes, which are in order."""
    if not len(chosen):
        return []
    places = np.searchsorted(chosen, hashes)
    places[chosen.take(places, mode="clip") != hashes] = len(chosen)
    groups = (records.take(own) for own in grouped(places, len(chosen)))
    return [own[run_starts(own)] for own in groups]


def _texts(field: str, records: list[int]) -> dict[int, str]:
    """Return the values that these records have, by their hashes."""
    # They are the workspace's own. Saying so would have SQLite walk the field's whole index.
    found = Feedback.objects.filter(pk__in=ids.subquery(records))
    if field in COLUMNS:
        return {_hash(text): text for text in found.values_list(field, flat=True)}
    name, every = field.removeprefix(METADATA), found.values_list("metadata", flat=True)
    spelt = (_spelt_out(own.get(name)) for own in every.iterator(100))
    return {hashed & ~IS_NUMBER: text for own in spelt for hashed, text in own.items()}


def _spelt_out(value: Any) -> dict[int, str]:
    """Return the texts by which a value of an own field is found, by their hashes."""
    found = {_hash(value) | UNLISTED: value} if isinstance(value, str) and ";" in value else {}
    for item in items_in(value):
        if isinstance(item, str | bool):
            text = item if isinstance(item, str) else json.dumps(item)
            found[_hash(text) | (UNLISTED if len(text) >= MAX_VALUE_LENGTH else 0)] = text
        elif isinstance(item, int | float):
            text = _digits(item)
            found[_hash(text) | IS_NUMBER] = text
    return found


def _respelt(field: str, text: str) -> str:
    """Return the usual spelling of the number that a text writes in another way, if it does."""
    digits = _digits(json.loads(text)) if field not in COLUMNS and NUMBER.fullmatch(text) else text
    return "" if digits == text else digits


def _digits(number: float) -> str:
    """Write a number in one way, whichever way it came and whichever database kept it."""
    if isinstance(number, int):
        return str(number)
    return format(Decimal(repr(number)), "f").removesuffix(".0") if number else "0"


def _hash(text: str) -> int:
    digest = hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True) & ~KINDS
