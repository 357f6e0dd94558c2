"""Slack's markup, which Mattermost, Rocket.Chat and Google Chat read too."""

import re


def inert(text: str) -> str:
    """Returns the text so that a chat service neither pings, links nor formats by it."""
    escaped = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    # A space of no width breaks up mentions, addresses and the marks of emphasis.
    return re.sub(r"[@#*_~`\]]|:(?=\S)|\.(?=[^\W\d])", "\\g<0>\u200b", escaped)


def link(url: str, words: str) -> str:
    return f"<{url.replace('&', '&amp;')}|{inert(words)}>"
