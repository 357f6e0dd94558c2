"""Public data, as texts with their labels. docs/performance.md credits each set."""

import ast
import csv
import json
import random
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Labelled = list[tuple[str, str]]
# Each review's aspects, with a sentiment of -1, 0 or 1.
Aspects = list[set[tuple[str, int]]]


class ReviewQuery(NamedTuple):
    kind: str  # complaint, praise or subject.
    text: str
    relevant: NDArray[np.bool_]
    opposite: NDArray[np.bool_]  # Has the aspect with the other sentiment only.


def fabsa(data: Path) -> tuple[list[str], list[ReviewQuery]]:
    rows = _table(data / "fabsa/fabsa_dataset.csv", "text", "labels")
    labels = [[label.rpartition(".") for label in ast.literal_eval(own)] for _, own in rows]
    aspects = [{(aspect, int(sentiment)) for aspect, _, sentiment in own} for own in labels]
    return [text for text, _ in rows], _review_queries(data / "fabsa", aspects)


def oats_hotels(data: Path) -> tuple[list[str], list[ReviewQuery]]:
    files = [data / f"oats_hotels/{split}.txt" for split in ["train", "dev", "test"]]
    rows = [line.split("####") for file in files for line in file.read_text("utf-8").splitlines()]
    signs = {"positive": 1, "negative": -1}
    aspects = [{(a, signs.get(s, 0)) for a, s in ast.literal_eval(own)} for _, own in rows]
    return [text for text, _ in rows], _review_queries(data / "oats_hotels", aspects)


def banking77(data: Path, split: str = "train") -> Labelled:
    return _table(data / "banking77" / f"{split}.csv", "text", "category")


def cfpb(data: Path) -> Labelled:
    return _table(data / "cfpb/complaints_sample.csv", "Consumer complaint narrative", "Issue")


def clinc(data: Path, split: str) -> Labelled:
    rows = json.loads((data / "clinc150/data_full.json").read_text())[split]
    return [(text, label) for text, label in rows]


def clinc_domain(data: Path, domain: str) -> Labelled:
    labels = json.loads((data / "clinc150/domains.json").read_text())[domain]
    return [(text, label) for text, label in clinc(data, "train") if label in labels]


def sib200(data: Path, language: str) -> dict[str, str]:
    """Reads each sentence, by the id that its translations share."""
    files = sorted((data / "sib200" / language).glob("*.tsv"))
    return {row["index_id"]: row["text"] for file in files for row in _tabbed(file)}


def hinglish(data: Path, count: int = 1000) -> Labelled:
    """English requests with their Hinglish, drawn from the test split with none repeated."""
    pairs = {row["en_query"]: row["cs_query"] for row in _tabbed(data / "hinglish_top/test.tsv")}
    distinct = {mixed: english for english, mixed in pairs.items()}
    return [(distinct[mixed], mixed) for mixed in random.Random(0).sample(list(distinct), count)]


def hinglish_feedback() -> Labelled:
    """Model-written, without sight of the glossary."""
    rows = _tabbed(Path(__file__).with_name("hinglish_pairs.tsv"))
    return [(row["english"], row["hinglish"]) for row in rows]


def play(data: Path) -> list[str]:
    texts = []
    for path in sorted(data.glob("exports/reviews_*.csv")):
        with path.open(encoding="utf-16", newline="") as file:
            texts += [
                f"{row['Review Title']}\n{row['Review Text']}" for row in csv.DictReader(file)
            ]
    return [text.strip() for text in texts if text.strip()]


def topic_queries(rows: Labelled) -> Labelled:
    sizes = Counter(label for _, label in rows)
    return [(label.lower().replace("_", " "), label) for label, n in sizes.items() if n >= 5]


def _review_queries(folder: Path, aspects: Aspects) -> list[ReviewQuery]:
    queries = []
    with (folder / "queries.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            bad, neutral, good = (
                np.array(
                    [any((a, sign) in own for a in row["aspect"].split("|")) for own in aspects]
                )
                for sign in [-1, 0, 1]
            )
            kinds = {
                "complaint": (bad, good & ~bad),
                "praise": (good, bad & ~good),
                "subject": (bad | neutral | good, np.zeros_like(bad)),
            }
            queries += [ReviewQuery(kind, row[kind], *kinds[kind]) for kind in kinds if row[kind]]
    return queries


def _tabbed(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def _table(path: Path, text: str, label: str) -> Labelled:
    with path.open(encoding="utf-8", newline="") as file:
        return [(row[text], row[label]) for row in csv.DictReader(file) if row[text].strip()]
