"""Guesses which columns hold what customers wrote."""

import re

from feedback.importing.profiles import Profile

# How a survey puts its questions. A customer with a request says "I" or "my".
SURVEY_QUESTION = re.compile(r"(?!.*\b(i|my|me)\b).*\b(you|your|we|us|our)\b", re.IGNORECASE)


def named(profiles: list[Profile], has_text: bool, has_agents: bool) -> list[Profile]:
    """Picks the main text column and, in a survey, each question answered in free text."""
    candidates = _without_replies(profiles)
    answers = [p for p in candidates if p.is_question() and p.is_free_text()]
    if has_text:
        return answers

    def is_customers(profile: Profile) -> bool:
        opens_ticket = has_agents and profile.name_suggests("opening")
        return (opens_ticket or profile.name_suggests("customers_text")) and profile.is_free_text()

    if texts := [p for p in candidates if p.name_suggests("text") or is_customers(p)]:
        main = max(texts, key=lambda p: (p.is_wordy, p.variety >= 0.5, is_customers(p), p.words))
        if main.is_wordy or not any(p.is_free_text() for p in candidates) or not main.values:
            return [main, *answers]
    hinted = [
        p for p in candidates if p.name_suggests("about_text") and p.is_wordy and p.variety >= 0.5
    ]
    if found := [p for p in candidates if p in answers or p in hinted]:
        return found
    others = [p for p in candidates if p.is_wordy and not p.name_suggests("title")]
    likely = [p for p in others if p.is_free_text()] or (others if len(others) == 1 else [])
    return sorted(likely or (candidates if len(profiles) == 1 else []), key=lambda p: p.words)[-1:]


def unnamed(profiles: list[Profile], has_text: bool) -> list[Profile]:
    """Picks every column of free text in a file with no header, so that no answer is lost."""
    not_names = [p for p in profiles if not p.holds_names()]
    main = named(not_names or profiles, has_text, has_agents=False)
    varied = [p for p in not_names if p.is_wordy and p.variety >= 0.8 and p.words >= 2]
    return [*main, *(p for p in varied if p not in main and p.share(str.istitle) < 0.8)]


def _without_replies(profiles: list[Profile]) -> list[Profile]:
    """Drops the columns of the company's replies.

    An "answer" is the company's where another column holds the customer's request.
    """
    candidates = [p for p in profiles if not p.is_agent_text()]
    if any(map(_holds_requests, candidates)):
        return [p for p in candidates if not p.name_suggests("answer")]
    return candidates


def _holds_requests(profile: Profile) -> bool:
    is_named = any(map(profile.name_suggests, ["request", "customers_text", "text"]))
    return (
        is_named
        and not profile.name_suggests("answer")
        and profile.is_free_text()
        and profile.variety > 0.8
        and profile.share(SURVEY_QUESTION.match) <= 0.5
    )
