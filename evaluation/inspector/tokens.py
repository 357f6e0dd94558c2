"""Splits a text into tokens, and tells their kinds apart."""

import re
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from search.encoders.local import LocalEncoder

WORD_STARTS = ("▁", "Ġ")
RESERVED = re.compile(r"\[unused\d+\]")


class Kind(StrEnum):
    WORD = "word"
    SUBWORD = "subword"
    SPECIAL = "special"
    UNKNOWN = "unknown"


class Token(NamedTuple):
    id: int
    text: str
    kind: Kind


@dataclass(frozen=True)
class Passage:
    start: int
    end: int
    text: str
    tokens: list[Token]

    @property
    def ids(self) -> list[int]:
        return [token.id for token in self.tokens]


class Vocabulary:
    def __init__(self, encoder: LocalEncoder) -> None:
        self._encoder, self._tokenizer = encoder, encoder.tokenizer
        added = self._tokenizer.get_added_tokens_decoder()
        self._special = {number for number, token in added.items() if token.special}
        # WordPiece marks a token that continues a word; the others mark one that starts it.
        self._continues = getattr(self._tokenizer.model, "continuing_subword_prefix", None)

    def __len__(self) -> int:
        return int(self._tokenizer.get_vocab_size())

    def token(self, number: int) -> Token:
        text = self._tokenizer.id_to_token(number) or ""
        if number == self._encoder.unknown_id:
            return Token(number, text, Kind.UNKNOWN)
        if number in self._special or RESERVED.fullmatch(text):
            return Token(number, text, Kind.SPECIAL)
        piece = (
            text.startswith(self._continues)
            if self._continues
            else not text.startswith(WORD_STARTS)
        )
        return Token(number, text, Kind.SUBWORD if piece else Kind.WORD)

    def tokenize_word(self, word: str) -> list[Token]:
        """Returns a word's tokens as it is read in the middle of a sentence."""
        return list(
            map(self.token, self._tokenizer.encode(" " + word, add_special_tokens=False).ids)
        )

    def find(self, written: str) -> Token | None:
        """Returns the token that is written so, or else the first token of that word."""
        number = self._tokenizer.token_to_id(written)
        return (
            next(iter(self.tokenize_word(written)), None) if number is None else self.token(number)
        )

    def passages(self, text: str, prefix: str) -> list[Passage]:
        """Returns the passages and tokens exactly as the model is given them."""
        [spans], rows = self._encoder.tokenize([text], prefix)
        return [
            Passage(start, end, text[start:end], list(map(self.token, row)))
            for (start, end), row in zip(spans, rows, strict=True)
        ]
