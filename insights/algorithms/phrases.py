"""Names a group of statements with a short phrase that one of them has."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence, Set
from typing import NamedTuple

import regex

from core.arrays import Vectors
from feedback.text import masking
from insights.algorithms.brands import SUBJECTS
from insights.algorithms.substance import BACKGROUND, FILLER, LINK, PLACEHOLDER, WEAK
from search.query import keywords
from search.statements.tone import COMPLAINT, PRAISE, REQUEST, VERDICTS, is_english, is_praise

# What a clause can lose at its start and at its end, and still say the same.
OPENER = regex.compile(
    r"""^(?:(?:and|or|but|so|also|plus|then|however|although|though|now|sadly|unfortunately|overall
    |because|as|yet|just|even|again|hi|hello|please|pls|plz|that|which|with|really|absolutely|honestly
    |the|a|an|my|our|your|their|this|these|very|extremely|super|such|such\ a
    |i\ (?:think|feel|find|found|believe|noticed)|(?:it|there)(?:'s|\ is|\ was|\ are|\ were)
    |(?:i|we)(?=\ (?:can|could|was|were|got|never|didn|did|don|do|keep|still|had\ to|have\ to))
    |i(?:'m|\ am)(?=\ (?:unable|not|still))|was(?=\ \w+ed\b)|were(?=\ \w+ed\b)
    )\ )+""",
    regex.VERBOSE | regex.IGNORECASE,
)
CLOSER = regex.compile(
    r"(?: (?:too|though|as well|at all|again|please|now|today|here|also|either|lol|for me))+$",
    regex.IGNORECASE,
)
CONNECTOR = regex.compile(
    r"""\ (?:but|because|when|which|so\ that|so\ i|if|even\ though|although|despite|after|until
    |since|while|as\ i|(?:that|and)(?=\ (?:i|it|the|they|my|now|then)\ ))\ """,
    regex.VERBOSE | regex.IGNORECASE,
)
PERSONAL = frozenset(["i", "we", "me", "us", "my", "our", "you"])
SOMEBODY = frozenset(["he", "she", "him", "her", "his", "thanks", "thank"])
POINTING = frozenset(["it", "they", "them", "this", "that", "there", "which"])
SUBORDINATE = frozenset(["if", "when", "after", "because", "since", "until", "while", "once"])
NEGATIONS = frozenset(["not", "no", "never", "can't", "cannot", "cant", "won't", "doesn't", "too"])
PARTICLES = frozenset(["up", "out", "off", "in", "on", "back", "down"])
DANGLING = frozenset(["the", "a", "an", "and", "or", "but", "to", "of", "my", "is", "was", "very"])
DANGLING |= {"for", "with", "at", "from", "by", "were", "are", "has", "have", "had", "especially"}
DANGLING |= {"like", "says", "said", "try", "tried"}
# Beside the words of blame, these show that a clause says what is wrong.
GRUMBLES = NEGATIONS | {"still", "twice", "only", "nobody", "nothing", "keeps", "kept", "unable"}
WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*(?:['-]\p{L}+)*")
BREAK = regex.compile(r"[^\p{L}\p{N}\p{M} '-]+| [-']+|[-']+ ")
UNFIT = regex.compile(r"x{2,}|.*\d.*|.{31,}")
NO_LABEL = "Mixed remarks"
OPENING = 600
MAX_WORDS, BEST_WORDS, MAX_KEY_WORDS = 8, 4, 4
MAX_LENGTH = 70
DENIAL_REACH = 4
CLAUSES, KEY_PHRASES = 16, 6
# Beside its cosine with the group's centre, a label gains by having the group's key words, and by
# saying what is wrong or right.
KEY_WORD_WEIGHT, TONE_WEIGHT = 0.25, 0.25
# A word that fewer of the group's texts have than this share, or than that much of its key
# word's share, is a detail. In a label it would claim more than the count bears out.
SHARED_WORD, OF_KEY_WORD = 0.1, 0.25


class Group(NamedTuple):
    texts: Sequence[str]  # From different records, the most typical first.
    centre: Vectors
    tone: int


class Reading(NamedTuple):
    vector: Vectors
    chances: Sequence[float]  # Of each tone.


class Candidate(NamedTuple):
    phrase: str
    merit: float  # Apart from its meaning.


def labels(
    groups: Sequence[Group],
    read: Callable[[list[str]], Sequence[Reading]],
    brands: Set[str] = frozenset(),
    background: Sequence[str] = (),
) -> list[list[str]]:
    """Returns each group's possible labels, the best first. No two groups have the same first.

    `background` is other texts, which tell the words that any feedback has.
    """
    clauses = [[_clauses(text) for text in group.texts] for group in groups]
    uses = [Counter(s for text in group.texts for s in keywords.stem_set(text)) for group in groups]
    everywhere = Counter(stem for text in background for stem in keywords.stem_set(text))
    for own in uses:
        everywhere.update(own)
    total = len(background) + sum(len(group.texts) for group in groups)
    names = _names([words for own in clauses for text in own for words in text]) | set(brands)
    candidates = [
        _candidates(own, group.tone, _Vocabulary(used, len(own), everywhere, total, names))
        for group, own, used in zip(groups, clauses, uses, strict=True)
    ]
    wanted = sorted({each.phrase for own in candidates for each in own})
    readings = dict(zip(wanted, read(wanted), strict=True)) if wanted else {}
    found: list[list[str]] = []
    taken: set[frozenset[str]] = set()
    for group, choice in zip(groups, candidates, strict=True):
        scores = {
            phrase: merit
            + float(readings[phrase].vector @ group.centre)
            + TONE_WEIGHT * _tone_chance(phrase, readings[phrase], group.tone)
            for phrase, merit in choice
        }
        ranked = [p for p in sorted(scores, key=lambda p: -scores[p]) if _gist(p) not in taken]
        taken.update(map(_gist, ranked[:1]))
        found.append(ranked)
    return found


class _Vocabulary:
    """What the words of one group are worth."""

    def __init__(
        self, uses: Counter[str], size: int, everywhere: Counter[str], total: int, names: Set[str]
    ) -> None:
        self.uses, self.size, self.names = uses, size, names
        weights = {s: n * math.log(1 + total / everywhere[s]) for s, n in uses.items() if n > 1}
        self.weights = {s: w for s, w in weights.items() if s not in _EMPTY_STEMS}
        most_uses = max((uses[stem] for stem in self.weights), default=0)
        self.shared = max(SHARED_WORD, OF_KEY_WORD * most_uses / size)
        self.is_english = 2 * sum(n for s, n in uses.items() if s in keywords.STOPWORDS) > size
        self.most = sum(sorted(self.weights.values())[-2:]) or 1

    def coverage(self, words: list[str]) -> float:
        """Returns how much of the group's two key words' weight the phrase's own two have."""
        own = sorted(self.weights.get(stem, 0) for stem in keywords.stem_set(" ".join(words)))
        return sum(own[-2:]) / self.most

    def detail(self, words: list[str]) -> float:
        """Returns about how many of the words few of the group's texts have."""
        said = [word for word in keywords.words(" ".join(words)) if word not in WEAK]
        shares = [(self.uses[stem] - 1) / self.size for stem in keywords.stems(said)]
        rarities = [max(1 - share / self.shared, 0) for share in shares]
        # People word the same verdict in many ways.
        return sum(r / 3 if w in VERDICTS else r for w, r in zip(said, rarities, strict=True))

    def is_fit(self, words: list[str]) -> bool:
        """Tells whether no word is a name, a number or a rarity, which would be one person's."""
        for place, word in enumerate(words):
            folded = word.lower()
            parts = keywords.words(folded)
            if UNFIT.fullmatch(folded) or not self.names.isdisjoint(parts):
                return False
            is_shared = all(self.uses[stem] > 1 for stem in keywords.stems(parts))
            is_plain = folded in WEAK or all(map(keywords.is_common, parts))
            if not (is_shared or (is_plain and (not place or word == folded or folded in WEAK))):
                return False
        return True


_EMPTY_STEMS = frozenset(keywords.stems(WEAK - NEGATIONS | {"really", "absolutely", "extremely"}))
_EMPTY_STEMS |= NEGATIONS


def _names(clauses: list[list[str]]) -> set[str]:
    """Returns the words that English clauses mostly give a capital, as they do a person's name."""
    lower, capitalised = Counter[str](), Counter[str]()
    for words in clauses:
        if 2 * sum(map(str.islower, words)) >= len(words) and is_english(" ".join(words)):
            lower.update(filter(str.islower, words))
            # Any word can have a capital at the start, but an unknown one there is a name.
            known = keywords.is_english(words[0].lower())
            capitalised.update(word.lower() for word in words[known:] if word.istitle())
    return {word for word, n in capitalised.items() if n > lower[word]} - SUBJECTS - WEAK


def _clauses(text: str) -> list[list[str]]:
    """Returns the words between the text's punctuation, links and personal details."""
    if len(text) >= OPENING:  # It may have been cut within one.
        text = text[:OPENING].rsplit(" ", 1)[0]
    plain = LINK.sub(".", PLACEHOLDER.sub(".", masking.mask_all(text))).replace("’", "'")
    return [words for part in BREAK.split(plain) if (words := WORD.findall(part))]


def _headings(words: list[str]) -> Iterator[tuple[list[str], bool]]:
    """Yields a clause and its own clauses, trimmed, each with whether it is the whole."""
    text = " ".join(words)
    for part in {text, *CONNECTOR.split(text)}:
        if 0 < len(trimmed := CLOSER.sub("", OPENER.sub("", part)).split()) <= MAX_WORDS:
            yield trimmed, part == text


def _candidates(
    clauses: list[list[list[str]]], tone: int, vocabulary: _Vocabulary
) -> list[Candidate]:
    """Returns the likeliest whole clauses, and the likeliest phrases that several texts share."""
    whole: dict[str, float] = {}
    shared: Counter[str] = Counter()
    spellings = Counter(word for own in clauses for words in own for word in words[1:])
    for place, own in enumerate(clauses):
        for trimmed, is_whole in (each for words in own for each in _headings(words)):
            if vocabulary.is_fit(trimmed):
                merit = _merit(trimmed, vocabulary) - 0.04 * (len(own) > 1 or not is_whole)
                # "Package was delivered" misleads as a complaint, where "Package" does not.
                if not _has_verdict(trimmed, tone):
                    merit -= 0.2 + 0.15 * vocabulary.detail(trimmed)
                merit -= 0.3 * (tone == COMPLAINT and _only_praises(trimmed))
                phrase = _written(trimmed, spellings)
                whole[phrase] = max(merit - 0.05 * place / len(clauses), whole.get(phrase, -1))
        shared.update({phrase for words in own for phrase in _key_phrases(words)})
    repeated = {}
    for phrase, count in shared.most_common(20 * KEY_PHRASES):
        words = phrase.split()
        if (
            count > 1
            and vocabulary.is_fit(words)
            and not (tone == COMPLAINT and _only_praises(words))
        ):
            merit = _merit(words, vocabulary) + 0.2 * count / len(clauses)
            merit -= 0.08 if _has_verdict(words, tone) and tone < REQUEST else 0.14
            repeated[_written(words, spellings)] = merit
    return _best(repeated, KEY_PHRASES, whole) + _best(whole, CLAUSES, {})


def _best(merits: dict[str, float], count: int, known: dict[str, float]) -> list[Candidate]:
    fresh = [p for p in merits if p not in known and len(p) <= MAX_LENGTH]
    return [Candidate(p, merits[p]) for p in sorted(fresh, key=lambda p: (-merits[p], p))[:count]]


def _merit(words: list[str], vocabulary: _Vocabulary) -> float:
    """Scores a phrase by its key words, less what makes it hard to read as a heading."""
    lower = [word.lower() for word in words]
    heads = [word.partition("'")[0] for word in lower]
    detail = vocabulary.detail(words)
    faults = (
        0.025 * max(len(words) - BEST_WORDS, 0)
        + 0.1 * (detail + max(detail - 1, 0))
        + 0.2 * (vocabulary.is_english and not is_english(" ".join(words)))
        + 0.04 * sum(word in BACKGROUND for word in lower if word != "order")
        + 0.3 * all(word in BACKGROUND - {"order"} for word in lower)
        + 0.16 * (len(words) == 1)
        + 0.04 * sum(word in PERSONAL or word in POINTING for word in heads)
        + 0.1 * sum(word in SOMEBODY for word in heads)
        + 0.3 * (len("".join(words)) < 4 and lower[0].isascii())
        + 0.15 * (lower[0] in SUBORDINATE or lower[0] in DANGLING or lower[-1] in DANGLING)
        + 0.02 * sum(word in FILLER for word in lower)
        + 0.3 * all(word in FILLER or word in WEAK for word in lower)
        + 0.04 * sum(word.isascii() and not keywords.is_english(word) for word in lower)
    )
    return KEY_WORD_WEIGHT * vocabulary.coverage(words) - faults


def _has_verdict(words: list[str], tone: int) -> bool:
    lower = [word.lower() for word in words]
    if tone == COMPLAINT:
        blames = (word in VERDICTS and not is_praise(word) for word in lower)
        return any(blames) or any(word in GRUMBLES or word.endswith("n't") for word in lower)
    return tone != PRAISE or any(map(is_praise, lower))


def _tone_chance(phrase: str, reading: Reading, tone: int) -> float:
    """Returns the chance that a phrase has the tone. That of a bare subject is a guess."""
    return reading.chances[tone] if _has_verdict(phrase.split(), tone) else 0.6


def _only_praises(words: list[str]) -> bool:
    return _has_verdict(words, PRAISE) and not _has_verdict(words, COMPLAINT)


def _denies(word: str) -> bool:
    return word in NEGATIONS or word.endswith("n't") or word in ("nobody", "nothing", "without")


def _key_phrases(words: list[str]) -> Iterator[str]:
    lower = [word.lower() for word in words]
    for start, first in enumerate(lower):
        # Cut from its "nobody" or "not", a phrase would say the opposite.
        if any(map(_denies, lower[max(start - DENIAL_REACH, 0) : start])):
            continue
        if _denies(first) or (first not in WEAK and len(first) > 1):
            for end in range(start, min(start + MAX_KEY_WORDS, len(lower))):
                if lower[end] in DANGLING:
                    continue
                if lower[end] not in WEAK or (
                    end > start and lower[end] in PARTICLES - {"in", "on"}
                ):
                    yield " ".join(lower[start : end + 1])


def _written(words: list[str], spellings: Counter[str]) -> str:
    """Writes a phrase as a sentence. A word keeps capitals that it mostly has, as PIN does."""

    def spelled(word: str) -> str:
        lower = word.lower()
        if lower.partition("'")[0] == "i":
            return lower.capitalize()
        usual = max([lower, word, lower.upper(), lower.capitalize()], key=spellings.__getitem__)
        return usual if spellings[usual] > 1 else lower

    phrase = " ".join(map(spelled, words))
    return phrase[:1].upper() + phrase[1:] if not phrase[1:2].isupper() else phrase


def _gist(phrase: str) -> frozenset[str]:
    return frozenset(keywords.stem_set(phrase) - (_EMPTY_STEMS - NEGATIONS))
