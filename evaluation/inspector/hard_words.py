"""Finds the words of a workspace that a tokenizer splits finely or does not know."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import regex

from evaluation.inspector.tokens import Kind, Token, Vocabulary
from search.encoders.local import LocalEncoder
from workspaces.models import Workspace

# Words and emoji, but not codes: those are found as they are typed.
WORD = regex.compile(r"\b\p{L}[\p{L}\p{M}]*\b|\p{Extended_Pictographic}")
RECORDS = 20_000
CHARACTERS = 5_000_000
SHREDDED = 3
LISTED = 100


class Word(NamedTuple):
    text: str
    records: int
    tokens: list[Token]


@dataclass(frozen=True)
class Report:
    records: int
    shredded: list[Word]
    unknown: list[Word]
    # Of all the words, each counted once a record.
    shredded_percent: float
    unknown_percent: float


def report(workspace: Workspace, encoder: LocalEncoder) -> Report:
    """Returns the commonest hard words in the latest records."""
    counts: Counter[str] = Counter()
    records = characters = 0
    for text in (
        workspace.feedback.order_by("-id").values_list("text", flat=True)[:RECORDS].iterator(100)
    ):
        counts.update(set(WORD.findall(text.lower())))
        records += 1
        if (characters := characters + len(text)) > CHARACTERS:
            break
    vocabulary, shredded, unknown = Vocabulary(encoder), [], []
    for text, count in sorted(counts.items(), key=lambda pair: (-pair[1], pair[0])):
        word = Word(text, count, vocabulary.tokenize_word(text))
        if any(token.kind is Kind.UNKNOWN for token in word.tokens):
            unknown.append(word)
        elif len(word.tokens) >= SHREDDED:
            shredded.append(word)
    shares = [
        100 * sum(w.records for w in each) / (counts.total() or 1) for each in [shredded, unknown]
    ]
    return Report(records, shredded[:LISTED], unknown[:LISTED], *shares)
