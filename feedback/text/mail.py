"""Separates a customer's own words from quoted mail, signatures and the like."""

import re
from typing import NamedTuple

from feedback.text import mail_phrases as phrases
from feedback.text.masking import PLACEHOLDERS, Kind


class Line(NamedTuple):
    number: int
    text: str  # Without the space around it.
    lower: str  # Empty for a line too long to be a set phrase.


_LONGEST_PHRASE = 300
_SIGNATURE_LINES = 8
_ROUNDS = 8
_COVER_NOTE_WORDS = 12
_STAMP = re.compile(r"\d[:h]\d\d|\w@\w")
_YEAR_OR_ADDRESS = re.compile(r"20\d\d|\d[/.]\d\d?[/.]\d\d|\w@\w")
_RULE = re.compile(r"[-_=*]{2,}")
_CONTACT = re.compile(
    r"\S*(?:@|www\.|https?://|\.(?:com|org|net)\b)\S*|\[[^]]+\]|\b[a-z]{1,6}[.:]{1,2}(?= ?[+(\[\d])"
)
_WORD = re.compile(r"[^\s,|/&()·•:-]+")
_PARTICLE = re.compile("of|and|the|at|for|v[ao]n|de[lnr]?|d[aiu]|l[ae]|y|und")


def split(text: str) -> tuple[str, str]:
    """Returns the writer's own words and the rest, or the very same text and "".

    Whole lines are moved, and keep their order. In doubt, a line is the writer's own.
    """
    if "\n" not in text or not (
        ":" in text or "：" in text or phrases.OPENING.search(text.lower())
    ):
        return text, ""
    written = text.split("\n")
    lines = [_line(number, line.strip()) for number, line in enumerate(written)]
    own = _own_lines(_trimmed(_without_company_turns(lines)))
    kept = {line.number for line in own}
    rest = [written[line.number] for line in lines if line.number not in kept]
    if not own or not any(map(str.strip, rest)):
        return text, ""
    return "\n".join(written[line.number] for line in own).strip(), "\n".join(rest).strip()


def _line(number: int, text: str) -> Line:
    lower = text.lower() if len(text) <= _LONGEST_PHRASE else ""
    # A masked address marks a header as well as a real one does.
    return Line(number, text, lower.replace(PLACEHOLDERS[Kind.EMAIL], "a@b"))


def _own_lines(lines: list[Line]) -> list[Line]:
    """Strips quotes and signatures until none is left, since each layer can hide another."""
    for _ in range(_ROUNDS):
        own = _trimmed(_without_quotes(lines))
        if all(not line.text or phrases.APP.fullmatch(line.lower) for line in own):
            break
        own = _trimmed(_without_signature(own))
        if len(own) == len(lines):
            return own
        lines = own
    return []


def _trimmed(lines: list[Line]) -> list[Line]:
    filled = [index for index, line in enumerate(lines) if line.text]
    return lines[filled[0] : filled[-1] + 1] if filled else []


def _without_company_turns(lines: list[Line]) -> list[Line]:
    """Drops the company's side of a chat in which each line names who speaks."""
    if not any(phrases.CUSTOMER_TURN.match(line.text[:80].lower()) for line in lines):
        return lines
    return [line for line in lines if not phrases.COMPANY_TURN.match(line.text[:80].lower())]


def _is_forwarded_feedback(divider: Line, above: list[Line]) -> bool:
    """Tells whether the forwarded mail is the feedback, with a mere "see below" above it."""
    if not phrases.FORWARD.search(divider.lower):
        return False
    note = " ".join(line.text.lower() for line in _without_signature(_trimmed(above)))
    return len(note.split()) <= _COVER_NOTE_WORDS and bool(phrases.COVER_NOTE.search(note))


def _without_quotes(lines: list[Line]) -> list[Line]:
    own: list[Line] = []
    is_reply = in_code = False
    index = 0
    while index < len(lines):
        line, end = lines[index], index + 1
        if line.text.count("```") % 2:
            in_code = not in_code
        if in_code or not line.text:
            own.append(line)
        elif line.text.startswith(">"):
            while end < len(lines) and lines[end].text.startswith(">"):
                end += 1
            is_reply = is_reply or _is_mail(lines[index:end]) or _ends_with_signature(own)
            if not is_reply:
                own += lines[index:end]
        elif (size := _attribution_size(lines, index)) and _quote_follows(lines, index + size):
            is_reply, end = True, index + size
        elif _starts_earlier_mail(lines, index, size):
            has_answers = any(phrases.INLINE.search(above.text.lower()) for above in own)
            if has_answers or _is_forwarded_feedback(line, own):
                return own + lines[index:]
            return _without_rule(own)
        else:
            own.append(line)
        index = end
    return own


def _attribution_size(lines: list[Line], index: int) -> int:
    """Returns how many lines "On … wrote:" takes here, which is two where it is wrapped."""
    first = lines[index].lower
    if first.endswith((":", "：")):
        is_specific = phrases.ATTRIBUTION_START.match(first) or _STAMP.search(first)
        return 1 if is_specific and phrases.ATTRIBUTION.search(first) else 0
    if index + 1 == len(lines) or not phrases.ATTRIBUTION_START.match(first):
        return 0
    second = lines[index + 1].lower
    if not second.endswith((":", "：")) or phrases.ATTRIBUTION_START.match(second):
        return 0
    return 2 if _STAMP.search(first) and phrases.ATTRIBUTION.search(f"{first} {second}") else 0


def _quote_follows(lines: list[Line], index: int) -> bool:
    return next((line.text for line in lines[index : index + 4] if line.text), "").startswith(">")


def _starts_earlier_mail(lines: list[Line], index: int, attribution_size: int) -> bool:
    """Tells whether a mail that is quoted without ">" begins here."""
    if attribution_size:
        attribution = " ".join(line.lower for line in lines[index : index + attribution_size])
        # "On Monday at 10:30 the seller wrote:" is the customer telling a story.
        return bool(_STAMP.search(attribution) and _YEAR_OR_ADDRESS.search(attribution))
    if phrases.DIVIDER.fullmatch(lines[index].lower):
        return True
    if not phrases.FROM.match(lines[index].lower):
        return False
    # A journey has "From:", "To:" and "Date:" too, but neither a subject nor an address.
    header = [line.lower for line in lines[index : index + 9]]
    is_dated = any(phrases.DATE.match(field) for field in header)
    has_subject = any(phrases.SUBJECT.match(field) for field in header)
    was_sent = any(field.startswith("sent:") and _STAMP.search(field) for field in header)
    # A header that the writer leads up to is a sample, and their words go on below it.
    above = _trimmed(lines[max(0, index - 3) : index])
    if above and above[-1].text.endswith(":"):
        return False
    return was_sent or (is_dated and (has_subject or "@" in header[0]))


def _is_mail(quote: list[Line]) -> bool:
    """Tells a quoted mail from a Markdown quotation."""
    lines = [line._replace(lower=line.lower.lstrip("> ")) for line in quote]
    return any(
        _starts_earlier_mail(lines, index, _attribution_size(lines, index))
        or phrases.GREETING.match(line.lower)
        or phrases.FORMAL_CLOSING.match(line.lower)
        for index, line in enumerate(lines)
        if line.lower
    )


def _without_rule(lines: list[Line]) -> list[Line]:
    lines = _trimmed(lines)
    return lines[:-1] if lines and _RULE.fullmatch(lines[-1].text) else lines


def _ends_with_signature(lines: list[Line]) -> bool:
    tail = _trimmed(lines[-2 * _SIGNATURE_LINES :])
    return _signature_start(tail) < len(tail)


def _without_signature(lines: list[Line]) -> list[Line]:
    """Drops what ends the text, and what ends the part above a postscript."""
    end = next(
        (
            index
            for index, line in enumerate(lines)
            if phrases.POSTSCRIPT.match(line.text[:9].lower())
        ),
        0,
    )
    own: list[Line] = []
    for part in [lines[:end], lines[end:]]:
        start = _signature_start(part)
        own += part if start == len(part) else _without_rule(part[:start])
    return own


def _signature_start(lines: list[Line]) -> int:
    """Returns where the closing, app's note or disclaimer at the end begins, or else the length."""
    filled = [index for index, line in enumerate(lines) if line.text]
    tail = filled[1:][-_SIGNATURE_LINES - 1 :]
    if not tail:
        return len(lines)
    if phrases.APP.fullmatch(lines[tail[-1]].lower):
        return tail[-1]
    for index in reversed(filled[1:][-20:]):
        if phrases.DISCLAIMER.match(lines[index].text[:60].lower()) and _is_disclaimer(
            lines[index:]
        ):
            return index
    for place, index in enumerate(tail):
        if _is_signature(lines[index], [lines[below] for below in tail[place + 1 :]]):
            return index
    return len(lines)


def _is_disclaimer(lines: list[Line]) -> bool:
    text = "\n".join(line.text for line in lines).strip().lower()
    paragraphs = [paragraph.replace("\n", " ") for paragraph in text.split("\n\n")]
    counts = [sum(bool(term.search(part)) for term in phrases.LEGAL_TERMS) for part in paragraphs]
    return max(counts) >= 2 and counts[-1] > 0 and not phrases.FIRST_PERSON.search(text)


def _is_signature(first: Line, below: list[Line]) -> bool:
    details = [line.text for line in below if not _RULE.fullmatch(line.text)]
    if closing := phrases.FORMAL_CLOSING.match(first.lower):
        if name := first.text[closing.end() :]:
            details.insert(0, name)
        elif details and len(details[0].split()) <= 2:
            # Below so plain a closing, even a name in lower case is one.
            details[0] = _CONTACT.sub("", details[0]).title()
        return all(map(_is_detail, details))
    if first.text == "--" or phrases.CASUAL_CLOSING.match(first.lower):
        return bool(details) and _is_name(details[0]) and all(map(_is_detail, details))
    return False


def _is_name(line: str) -> bool:
    is_plain = not line.isupper() and not re.search(r"[\d:]|\w{4}\.$", line)
    return is_plain and len(line.split()) <= 4 and _is_detail(line)


def _is_detail(line: str) -> bool:
    """Tells whether a line could be a name, a job title, an address or a way to get in touch."""
    if len(line) > 100:
        return False
    words = _WORD.findall(_CONTACT.sub(" ", line))
    remainder = " ".join(words)
    if phrases.REMARK.search(remainder.lower()) or re.search(r"[!?。！？]|\w{9}\.$", remainder):
        return False
    # Scripts without capitals leave only the length to go by.
    uncased = [word for word in words if word[0].isalpha() and word.upper() == word.lower()]
    if len(uncased) > 2 or any(len(word) > 6 for word in uncased):
        return False
    return len(words) <= 8 and all(
        not word[0].islower() or _PARTICLE.fullmatch(word) for word in words
    )
