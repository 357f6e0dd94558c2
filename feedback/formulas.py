"""Keeps a spreadsheet from running a CSV cell as a formula, in a way that can be reversed."""

import re

_RISKY = re.compile(r"'*(\s*[=+\-@＝＋－＠]|[\t\r\n])")


def guard(text: str) -> str:
    return f"'{text}" if _RISKY.match(text) else text


def unguard(text: str) -> str:
    return text[1:] if text.startswith("'") and _RISKY.match(text) else text
