"""Turns Hindi in Latin letters, word by word, into rough English, which small models can read."""

import re
from functools import cache, lru_cache
from importlib.resources import files

from search.query import keywords

WORD = re.compile(r"[^\W\d_]+(?:['’][a-z]+)?")
MAX_PHRASE_WORDS = 4
# People spell by ear. Shorter words are too easily mistaken for each other to be matched so.
SAME_SOUNDS = {"ee": "i", "oo": "u", "ph": "f", "w": "v", "z": "j", "q": "k", "ey": "e"}
SOUND = re.compile("|".join(SAME_SOUNDS))
DOUBLED = re.compile(r"(.)\1+")
MIN_BY_SOUND = 4
NOT = "nahi"


def gloss(text: str) -> str:
    """Return the text in English if it is Hinglish, and otherwise as it is."""
    matches = list(WORD.finditer(text))
    words = [match[0].lower() for match in matches]
    hindi = list(map(is_hindi, words))
    if not any(hindi) or not _is_hinglish([match[0] for match in matches], hindi):
        return text
    glossary, forms = _glossary()[0], list(map(_form, words))
    pieces, position, done = [], 0, 0
    while position < len(words):
        sizes = range(min(MAX_PHRASE_WORDS, len(words) - position), 0, -1)
        size = next((n for n in sizes if " ".join(forms[position : position + n]) in glossary), 0)
        # Words such as "me" and "band" are English too, unless Hindi stands next to them.
        if size > 1 or (size and any(hindi[max(position - 1, 0) : position + 2])):
            english = glossary[" ".join(forms[position : position + size])]
            pieces += [text[done : matches[position].start()], english]
            done = matches[position + size - 1].end()
        position += size or 1
    glossed = " ".join("".join([*pieces, text[done:]]).split())
    return glossed if WORD.search(glossed) else text


@lru_cache(100_000)
def is_hindi(word: str) -> bool:
    """Return whether this lower-case word is in the glossary and is not English as well."""
    return len(word) > 1 and _form(word) in _glossary()[0] and not keywords.is_english(word)


def _is_hinglish(words: list[str], hindi: list[bool]) -> bool:
    """Return whether enough of the words are Hindi.

    Other languages share a few short words with it, among many that are unknown.
    """
    known = [word for word, is_known in zip(words, hindi, strict=True) if is_known]
    unknown = sum(not keywords.is_english(word.lower()) for word in words) - len(known)
    if len(known) > 1:
        return len(known) >= unknown
    is_name = not known[0].islower() and known[0] != words[0]
    return len(known[0]) >= MIN_BY_SOUND and unknown <= 1 and len(words) <= 6 and not is_name


@lru_cache(100_000)
def _form(word: str) -> str:
    """Return the glossary's spelling of the word."""
    glossary, by_sound = _glossary()
    if word not in glossary and len(word) >= MIN_BY_SOUND and not keywords.is_english(word):
        word = by_sound.get(_sound(word), word)
    return NOT if glossary.get(word) == "not" else word


def _sound(word: str) -> str:
    return DOUBLED.sub(r"\1", SOUND.sub(lambda match: SAME_SOUNDS[match[0]], word))


@cache
def _glossary() -> tuple[dict[str, str], dict[str, str]]:
    """Return the English for each form, and a word of the glossary for each sound."""
    glossary: dict[str, str] = {}
    for line in (files("search") / "data/hinglish.tsv").read_text("utf-8").splitlines():
        english, forms = line.split("\t")
        glossary |= dict.fromkeys(forms.split(", "), "" if english == "-" else english)
    words = [word for form in glossary for word in form.split()] + list(glossary)
    return glossary, {_sound(word): word for word in words}
