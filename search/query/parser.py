"""Takes a query apart: its subject, the question around it, and its operators."""

from dataclasses import dataclass, field, replace

import regex

from search.query import keywords
from search.statements.tone import Tone, is_praise

OPERATOR = regex.compile(
    r"""(?<!\S)(?P<minus>-)?["“„](?P<phrase>[^"“”]*[^\s"“”][^"“”]*)["“”]
    | (?<!\S)-(?P<word>\p{L}[^\s,]*)""",
    regex.VERBOSE,
)
BUT_NOT = regex.compile(r",?\s+but\s+not\s+(?:about\s+|for\s+)?(?P<rest>\S.*)", regex.IGNORECASE)
# "Charged but not delivered" tells what happened, and leaves nothing out.
HAPPENED = regex.compile(
    r"""(?:\w{3,}(?<!spe)ed|(?:work|load|show|open|arriv|com|gett|receiv|respond|charg|connect)ing
    |sent|paid|got|given|shown|done|able|yet|very|so|too|as|that|what|worth|good|great|hot|warm|fresh
    |enough|really|quite|much|always|anymore|any|at|in|on|to|now|my|mine|me|the\ssame)\b""",
    regex.VERBOSE | regex.IGNORECASE,
)
# With more words than these besides, the text is a pasted one, and its marks are its own.
MAX_BESIDE_PHRASES, MAX_BESIDE_OPERATORS = 8, 14

_OPENER = r"""(?:how\s(?:many|often|much)|what(?:'s)?|which|who(?:'s)?|why|when|where|number\sof
    |count|(?:can\syou\s|please\s)?(?:show|find|list|give|tell)|any|all|(?P<closed>are|is|do|does
    |did|has|have|were|was))"""
_FILLER = r"""(?:do|does|did|are|is|there|any|me|us|all|the|our|of|most|main|top|common|biggest
    |have|has|been|were|was|many|some|that|who|which|where|often|times|get|got|we|really|recent)"""
_PEOPLE = r"""(?:customers|people|users|guests|clients|buyers|shoppers|reviewers|respondents
    |passengers|patients|anyone|anybody|someone|reviews|tickets|comments|records|feedback)"""
_COMPLAIN = r"complain(?:s|ed|ing|ts)?|gripes|(?:hate|dislike)[sd]?|unhappy|angry|annoyed|upset"
_PRAISE = r"prais(?:e|es|ed|ing)|compliments?|(?:like|love)[sd]?|happy|pleased"
_REQUEST = r"""(?:feature\s)?request(?:s|ed|ing)|suggest(?:s|ed|ing|ions)?|(?:feature\s)?ideas
    |ask(?:s|ed|ing)?\sfor|wish(?:es|ed)?|want(?:s|ed)?"""
_MENTION = r"""(?:say|talk|mention|report|ask|comment|think|feel)(?:s|ed|ing)?|said|wr(?:ite|ote)
    |experienc(?:e|ed|ing)|ha(?:d|ve|ving)"""
_VERB = rf"(?:(?P<complaint>{_COMPLAIN})|(?P<praise>{_PRAISE})|(?P<request>{_REQUEST})|{_MENTION})"
_ABOUT = r"(?:about|regarding|concerning|mentioning|of|on|with|for|that)"
_SUBJECT = r"(?:\s(?:(?:the|our)\s)?(?P<subject>.+?))??(?:\s(?:most|the\smost))?[\s?.!]*"
_NOUN = r"""(?:(?P<complaint>complaints|negative\s(?:reviews|feedback|comments))
    |(?P<praise>praise|compliments|positive\s(?:reviews|feedback|comments))
    |(?P<request>feature\s(?:requests?|ideas)|suggestions|requests(?!\s(?:for|of|on|with|that))))"""
QUESTIONS = [
    regex.compile(pattern, regex.VERBOSE | regex.IGNORECASE)
    for pattern in [
        # "complaints about X", "what are the top feature requests?"
        rf"(?:{_OPENER}\s(?:{_FILLER}\s)*)?{_NOUN}(?:\s{_FILLER})*(?:\s{_ABOUT}|(?=[\s?.!]*$))"
        + _SUBJECT,
        # "what do customers say about X"
        rf"{_OPENER}\s(?:{_FILLER}\s)*(?:{_PEOPLE}|they)\s(?:{_FILLER}\s)*{_VERB}(?:\s{_ABOUT})?"
        + _SUBJECT,
        # "people complaining about X", "reviews that mention X", but not "customers want a refund"
        rf"{_PEOPLE}\s(?=who\s|that\s|mention|\w+ing\sfor\s|\w+\sabout\s|.*\?$)"
        rf"(?:{_FILLER}\s)*{_VERB}(?:\s{_ABOUT})?{_SUBJECT}",
        # "how many complain about X", "who mentions X"
        rf"(?:how\s(?:many|often)|who)\s(?:{_FILLER}\s)*{_VERB}(?:\s{_ABOUT})?{_SUBJECT}",
        # "show me reviews about X"
        rf"(?:{_OPENER}\s(?:{_FILLER}\s)*)?{_PEOPLE}\s(?:{_FILLER}\s)*(?:about|regarding){_SUBJECT}",
        # "delivery complaints"
        r"(?!(?:no|not|my|any|zero|without|ignor\w+|un\w+ed)\b)(?P<subject>\w+(?:\s\w+)?)"
        rf"(?<!\b(?:{_ABOUT}|to|my|our|the))\s(?P<complaint>complaints)",
    ]
]
# Words that only say what kind of code follows.
LABELS = frozenset(
    """order error code ticket invoice tracking ref reference number no id case booking phone
    account customer record review""".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Query:
    typed: str
    subject: str  # What is searched for, by meaning and by its words.
    tone: Tone | None = None  # If the words around the subject name one.
    is_only_a_tone: bool = False  # As "feature requests" is.
    phrases: list[str] = field(default_factory=list)
    is_only_phrases: bool = False
    without_words: list[str] = field(default_factory=list)
    without_subject: str = ""
    corrections: dict[str, str] = field(default_factory=dict)

    @property
    def left_out(self) -> list[str]:
        if self.without_subject:
            return [*self.without_words, self.without_subject]
        return list(self.without_words)

    @property
    def is_rewritten(self) -> bool:
        return self.subject != self.typed

    @property
    def looked_up(self) -> list[str]:
        """The query's codes and numbers, if it asks for nothing else."""
        rest = [term for term in keywords.terms(self.subject) if term not in LABELS]
        codes = keywords.codes(self.subject)
        return rest if all(term in codes or term.isdecimal() for term in rest) else []


def literal(text: str) -> Query:
    """Return the text as a query, without reading any question or operator in it."""
    return Query(text, text)


def parse(text: str, reads_questions: bool = True) -> Query:
    """Return the text as a query, with its operators and, if wanted, its question taken out."""
    query = _with_operators(text)
    if len(query.subject.split()) <= MAX_BESIDE_OPERATORS:
        query = _with_but_not(query)
    return _without_question(query) if reads_questions else query


def _with_operators(text: str) -> Query:
    found = [m for m in OPERATOR.finditer(text) if keywords.terms(m["phrase"] or m["word"])]
    kept = OPERATOR.sub(lambda m: "" if m["minus"] or m["word"] else m["phrase"], text)
    most = MAX_BESIDE_PHRASES if any(m["phrase"] for m in found) else MAX_BESIDE_OPERATORS
    if not found or not kept.strip() or len(keywords.words(OPERATOR.sub("", text))) > most:
        return literal(text)
    phrases = [m["phrase"] for m in found if m["phrase"] and not m["minus"]]
    without = [m["phrase"] or m["word"] for m in found if m["minus"] or m["word"]]
    return Query(
        text,
        " ".join(kept.split()),
        phrases=phrases[: keywords.MAX_TERMS],
        is_only_phrases=bool(phrases) and not keywords.terms(OPERATOR.sub("", text)),
        without_words=without[: keywords.MAX_TERMS],
    )


def _with_but_not(query: Query) -> Query:
    match = BUT_NOT.search(query.subject)
    if not match or not match.start() or HAPPENED.match(match["rest"]):
        return query
    if is_praise(match["rest"].lower().rstrip(" ?.!")):  # "but not comfortable"
        return query
    if any(BUT_NOT.search(f" {phrase} .") for phrase in query.phrases):
        return query
    subject, rest = query.subject[: match.start()], match["rest"].rstrip(" ?.!")
    if not keywords.terms(rest):
        return query
    is_only_phrases = query.is_only_phrases or subject in query.phrases
    phrases = [phrase for phrase in query.phrases if phrase in subject]
    return replace(
        query,
        subject=subject,
        without_subject=rest,
        phrases=phrases,
        is_only_phrases=is_only_phrases,
    )


def _without_question(query: Query) -> Query:
    text = " ".join(query.subject.replace("’", "'").split())
    match = next(filter(None, (question.fullmatch(text) for question in QUESTIONS)), None)
    if not match or query.is_only_phrases:
        return query
    parts = match.groupdict()
    tone = next((each for each in Tone if parts.get(each.value)), None)
    # "Do customers like it?" is answered by both sides.
    if parts.get("closed") and regex.match("like|love|happy", parts.get("praise") or ""):
        tone = None
    if subject := parts["subject"]:
        is_only_phrases = subject in query.phrases
        return replace(query, subject=subject, tone=tone, is_only_phrases=is_only_phrases)
    return replace(query, tone=tone, is_only_a_tone=True) if tone else query
