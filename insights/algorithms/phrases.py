"""Labels a group of texts with its own key phrases."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from importlib.resources import files
from typing import NamedTuple

import regex

from core.arrays import Vectors
from feedback.text import masking
from search.query import keywords

FILLER = frozenset((files("insights") / "data/filler.txt").read_text("utf-8").split())
# No phrase begins or ends with one of these, in any of the commonest languages.
WEAK = keywords.STOPWORDS | set((files("insights") / "data/weak.txt").read_text("utf-8").split())
ENDINGS = frozenset(["up", "out", "off", "in"])
WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*(?:'\p{L}+)?|[.,;:!?()\n]")
MASKED = regex.compile(r"x{2,}|.*\d{2}.*|\d|\W")
PLACEHOLDER = regex.compile("|".join(map(regex.escape, masking.PLACEHOLDERS.values())))
NO_LABEL = "Mixed remarks"
OPENING = 600
CANDIDATES = 12
# A label that is in fewer of its texts than this needs the help of their category.
MIN_COVERAGE = 0.35


class Group(NamedTuple):
    texts: Sequence[str]
    centre: Vectors
    category: str = ""  # That of most of its texts, if they have one.


def is_filler(text: str) -> bool:
    """Tells whether a text, such as "nice app", gives a feeling but no subject."""
    if len(text) > 80:
        return False
    stretched = regex.sub(r"(.)\1{2,}", r"\1\1", text)
    return all(
        word in FILLER or word in keywords.STOPWORDS or word[:-1] in FILLER
        for word in keywords.words(stretched)
    ) and not {"not", "cannot"} & set(keywords.words(text))


def labels(groups: Sequence[Group], embed: Callable[[list[str]], Vectors]) -> list[str]:
    """Labels each group with the distinctive phrases that are closest to it in meaning."""
    counts = [Counter(p for text in group.texts for p in set(_phrases(text))) for group in groups]
    everywhere: Counter[str] = Counter()
    for uses in counts:
        everywhere.update(uses)
    texts = sum(len(group.texts) for group in groups)
    scored = [_candidates(own, everywhere, texts) for own in counts]
    wanted = sorted({phrase for own in scored for phrase in own})
    vectors = dict(zip(wanted, embed(wanted), strict=True)) if wanted else {}
    found: list[str] = []
    for group, own, uses in zip(groups, scored, counts, strict=True):
        fit = {p: max(float(vectors[p] @ group.centre), 0.01) * s**0.3 for p, s in own.items()}
        ranked = sorted(fit, key=lambda phrase: -fit[phrase])
        if group.category and (not ranked or uses[ranked[0]] < MIN_COVERAGE * len(group.texts)):
            ranked = [
                p for p in ranked if not keywords.stem_set(p) & keywords.stem_set(group.category)
            ]
            is_common = bool(ranked) and uses[ranked[0]] >= max(
                3, MIN_COVERAGE * len(group.texts) / 2
            )
            label = group.category
            if is_common or label in found:
                label += f": {_label(ranked, [], 2).lower()}"
            found.append(label)
        else:
            found.append(_label(ranked, found, 3))
    return found


def summary(labels: Sequence[str]) -> str:
    """Labels a broad theme from how the labels of its largest parts begin."""
    starts = [regex.split("[,:]", label)[0] for label in labels]
    return _label([start.lower() for start in starts], [], 4)


def _phrases(text: str) -> Iterable[str]:
    words = WORD.findall(_impersonal(text).lower().replace("’", "'"))
    breaks = [bool(MASKED.fullmatch(word)) or len(word) > 30 for word in words]
    for start, first in enumerate(words):
        if first not in WEAK and len(first) > 1:
            for end in range(start, min(start + 3, len(words))):
                if breaks[end]:
                    break
                if words[end] not in WEAK or (end == start + 1 and words[end] in ENDINGS):
                    yield " ".join(words[start : end + 1])


def _impersonal(text: str) -> str:
    """Returns the text's opening, with a full stop for each personal detail, masked or not."""
    if len(text) >= OPENING:  # It may have been cut within one.
        text = text[:OPENING].rsplit(" ", 1)[0]
    return PLACEHOLDER.sub(".", masking.mask_all(text))


def _candidates(own: Counter[str], everywhere: Counter[str], texts: int) -> dict[str, float]:
    # A phrase from a single text would describe that text, and outlive it if it were deleted.
    shared = {p: n for p, n in own.items() if n > 1 and not set(p.split()) <= FILLER}
    scores = {
        phrase: n * math.log(1 + texts / everywhere[phrase]) * (1.6 if " " in phrase else 1)
        for phrase, n in shared.items()
    }
    return dict(sorted(scores.items(), key=lambda pair: (-pair[1], pair[0]))[:CANDIDATES])


def _label(ranked: list[str], taken: list[str], enough: int) -> str:
    chosen: list[str] = []
    seen: set[str] = set()
    label = NO_LABEL
    for phrase in ranked:
        stems = keywords.stem_set(phrase) - WEAK
        if stems and not stems & seen:
            chosen.append(phrase)
            seen |= stems
            label = ", ".join(chosen).capitalize()
            if len(seen) >= enough and label not in taken:
                break
    return label
