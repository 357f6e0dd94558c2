"""Finds the names that much of the feedback has, whatever it is about."""

from collections import Counter
from collections.abc import Sequence

import regex

from insights.algorithms.substance import DATA, FILLER, WEAK
from search.query import keywords

# Names of platforms and the like, which are subjects in their own right.
SUBJECTS = frozenset((DATA / "subject_names.txt").read_text("utf-8").split())
WORD = regex.compile(r"(?:(?<!\w)[@#])?\p{Latin}+(?!\p{Latin}|['’]t)")
DETERMINERS = frozenset(["a", "an", "the", "my", "our", "your", "their", "no", "any", "new"])
FOREIGN = frozenset(["der", "die", "das", "und", "ist", "nicht", "el", "la", "le", "les", "de"])
MIN_SHARE, MIN_RECORDS, MOST = 0.015, 5, 12
# Of its uses within a sentence, a name has a capital in the first share, or in the second if it is
# no English word, and an article in no more than the third.
CAPITALISED, UNKNOWN_CAPITALISED, DETERMINED = 0.8, 0.15, 0.5
# In so much of the feedback, a word that is no English one is a name however it is written,
# and an English one is with that share of capitals.
EVERYWHERE, EVERYWHERE_CAPITALISED = 0.05, 0.4


def find(texts: Sequence[str], records: Sequence[int]) -> frozenset[str]:
    """Returns the names, in lower case, given statements and the record that each is from."""
    holders: set[tuple[str, int]] = set()
    within, capitalised, determined = (Counter[str]() for _ in range(3))
    for text, record in zip(texts, records, strict=True):
        words = WORD.findall(text)
        lower = [word.lower().lstrip("@#") for word in words]
        # Other languages have their own articles, and German gives every noun a capital.
        if 2 * sum(map(keywords.is_english, lower)) < len(lower) or not FOREIGN.isdisjoint(lower):
            continue
        has_case = sum(map(str.islower, words)) >= (len(words) - 2) / 2
        for place, (word, folded) in enumerate(zip(words, lower, strict=True)):
            holders.add((folded, record))
            # After a handle, as at the start, any word can have a capital.
            if place and has_case and words[place - 1][0] != "@":
                within[folded] += 1
                capitalised[folded] += not word.islower() or word[0] == "@"
                determined[folded] += lower[place - 1] in DETERMINERS

    def is_name(word: str) -> bool:
        if len(word) < 3 or word in SUBJECTS or word in FILLER or word in WEAK:
            return False
        if determined[word] > DETERMINED * within[word]:
            return False
        is_everywhere = held[word] >= EVERYWHERE * total
        if keywords.is_english(word):
            least = EVERYWHERE_CAPITALISED if is_everywhere else CAPITALISED
            may_be_one = is_everywhere or not keywords.is_common(word)
            return may_be_one and capitalised[word] > least * within[word]
        return is_everywhere or capitalised[word] > UNKNOWN_CAPITALISED * within[word]

    held, total = Counter(word for word, _ in holders), len(set(records))
    least = max(MIN_RECORDS, MIN_SHARE * total)
    frequent = sorted((-count, word) for word, count in held.items() if count >= least)
    return frozenset([word for _, word in frequent if is_name(word)][:MOST])


def named_in(text: str, names: frozenset[str]) -> set[str]:
    """Returns those of the names that the text has."""
    return {word.lower().lstrip("@#") for word in WORD.findall(text)} & names
