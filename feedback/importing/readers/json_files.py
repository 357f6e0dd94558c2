"""Reads JSON and JSON Lines. An item's fields are its columns, nested ones named `outer.inner`."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import ijson

from feedback.importing import layouts
from feedback.importing.readers import rich_text, text_files
from feedback.importing.readers.table import (
    JSON_DEPTH,
    LINE_CHARACTERS,
    MAX_COLUMNS,
    Column,
    FileProblem,
    Row,
    Table,
)
from feedback.limits import without_nul

Items = Callable[[], Iterator[tuple[int, Any]]]
CHUNK = 2**20
TOO_DEEP = f"The JSON is nested more than {JSON_DEPTH} levels deep."
# Python writes these, although JSON has no such values. Strings are matched to pass over them.
NOT_A_NUMBER = re.compile(r'("(?:[^"\\]++|\\.)*+"?)|NaN|-?Infinity', re.DOTALL)
KNOWN_PATHS = dict.fromkeys(path for layout in layouts.KNOWN for path in layout.items)


def read(path: Path, encoding: str, one_a_line: bool) -> Table:
    notes: list[str] = []
    if one_a_line or _has_an_object_a_line(path, encoding):
        kind, items = "JSON Lines", partial(_lines, path, encoding)
    else:
        longest, *others = _list_paths(path, encoding)
        kind, items = "JSON", partial(_items, path, encoding, longest)
        if others:
            names = [other.removesuffix(".item") for other in [longest, *others[:10]]]
            notes.append(f"Only the list '{names[0]}' is read, not: {', '.join(names[1:])}.")
    top = [item for _, item in islice(items(), 1000)]
    if not top:
        raise FileProblem("The file is empty.")
    layout = layouts.recognise(top[0] if isinstance(top[0], dict) else [])
    rows = partial(_rows, items, flatten=not layout.verbatim)
    found = dict.fromkeys(name for row in islice(rows(), 1000) for name in row.cells)
    if len(found) > MAX_COLUMNS:
        raise FileProblem(f"The file has more than {MAX_COLUMNS:,} fields.")
    if layout is layouts.PLAIN:
        layout = layouts.recognise(found)
    return Table(kind, [Column(name) for name in found], rows, layout, encoding, notes=notes)


def _rows(items: Items, flatten: bool) -> Iterator[Row]:
    for number, item in items():
        if isinstance(item, FileProblem):
            yield Row(number, {}, str(item))
        elif isinstance(item, str):
            yield Row(number, {"text": item})
        elif isinstance(item, dict):
            cells = _flat(item, "", JSON_DEPTH) if flatten else item.items()
            yield Row(number, {without_nul(name): value for name, value in cells})
        else:
            yield Row(number, {}, "The item is neither an object nor a text.")


def _flat(item: dict[str, Any], prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
    for name, value in item.items():
        if isinstance(value, dict) and rich_text.is_document(value):
            yield prefix + name, rich_text.to_text(value)
        elif isinstance(value, dict) and depth:
            yield from _flat(value, f"{prefix}{name}.", depth - 1)
        else:
            yield prefix + name, value


def _has_an_object_a_line(path: Path, encoding: str) -> bool:
    with suppress(FileProblem):
        top = [item for _, item in islice(_lines(path, encoding), 2)]
        return len(top) == 2 and isinstance(top[0], dict)
    return False


def _lines(path: Path, encoding: str) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(text_files.lines(path, encoding), 1):
        if not line.strip():
            continue
        try:
            item = json.loads(line, parse_constant=lambda _: None)
            if "\\ud" in line.lower():  # An escape can spell half a character.
                json.dumps(item, ensure_ascii=False).encode()
        except RecursionError:
            item = FileProblem(TOO_DEEP)
        except ValueError as error:
            item = FileProblem(f"The line is not valid JSON: {error}")
        yield number, item


def _list_paths(path: Path, encoding: str) -> list[str]:
    """Returns the paths of the outermost lists of records, longest first.

    With no list, the path is that of the whole document. A known export's records come before any
    longer list, such as its users or links.
    """
    sizes: Counter[str] = Counter()
    objects = set()
    trail: list[str | None] = []  # A key for each open object, and None for each open list.
    with _source(path, encoding) as source:
        for event, value in ijson.basic_parse(source, buf_size=2**20):
            is_record = event == "start_map" or (event == "string" and " " in value)
            if is_record and trail[-1:] == [None] and trail.count(None) == 1:
                sizes[".".join("item" if key is None else key for key in trail)] += 1
            elif event == "start_map" and len(trail) <= 2 and None not in trail:
                objects |= {".".join(map(str, trail))} & KNOWN_PATHS.keys()
            if event == "map_key":
                trail[-1] = value
            elif event in ("start_map", "start_array"):
                trail.append("" if event == "start_map" else None)
                if len(trail) > JSON_DEPTH:
                    raise FileProblem(TOO_DEEP)
            elif event in ("end_map", "end_array") and trail.pop() is None and not trail:
                return ["item"]
    for known in KNOWN_PATHS:
        if (known in sizes or known in objects) and _holds_known_export(path, encoding, known):
            return [known]
    if not sizes and path.stat().st_size > LINE_CHARACTERS:
        raise FileProblem("The JSON holds no list of records.")
    return [name for name, _ in sizes.most_common()] or [""]


def _holds_known_export(path: Path, encoding: str, prefix: str) -> bool:
    top = islice(_rows(partial(_items, path, encoding, prefix), flatten=True), 5)
    return prefix in layouts.recognise(name for row in top for name in row.cells).items


def _items(path: Path, encoding: str, prefix: str) -> Iterator[tuple[int, Any]]:
    with _source(path, encoding) as source:
        yield from enumerate(ijson.items(source, prefix, use_float=True, buf_size=2**20), 1)


@contextmanager
def _source(path: Path, encoding: str) -> Iterator[Any]:
    try:
        with path.open(encoding=encoding) as file:
            chunks = _with_nulls(iter(partial(file.read, CHUNK), ""))
            yield ijson.from_iter(chunk.encode() for chunk in chunks if chunk)
    except (ijson.JSONError, UnicodeError) as error:
        detail = " ".join(str(error).split())[:200]
        raise FileProblem(f"The file is not valid JSON: {detail}") from None


def _with_nulls(chunks: Iterator[str]) -> Iterator[str]:
    """Replaces NaN and Infinity, which the parser would refuse, with null."""
    held, quote = "", ""  # `quote` reopens a string that the last chunk ended in.
    for chunk in chain(chunks, [""]):
        text = held + chunk
        # A chunk must not end within an escape or one of those words.
        end = (
            len(text.rstrip("\\-NaInfity")) if chunk and len(held) < LINE_CHARACTERS else len(text)
        )
        text, held = quote + text[:end], text[end:]
        if "NaN" in text or "Infinity" in text:
            text = NOT_A_NUMBER.sub(lambda found: found[1] or "null", text)
        yield text[len(quote) :]
        unescaped_quotes = text.replace("\\\\", "").replace('\\"', "").count('"')
        quote = '"' if unescaped_quotes % 2 else ""
