"""Reads the Atlassian Document Format, in which Jira's JSON gives a description."""

from typing import Any

LINE_ENDING = {"paragraph", "heading", "codeBlock", "hardBreak"}


def is_document(value: dict[str, Any]) -> bool:
    return value.get("type") == "doc" and isinstance(value.get("content"), list)


def to_text(node: Any, depth: int = 50) -> str:
    """Returns the node's words, a paragraph a line."""
    if not isinstance(node, dict) or not depth:
        return ""
    text, children = node.get("text"), node.get("content")
    parts = [text] if isinstance(text, str) else []
    if isinstance(children, list):
        parts += [to_text(child, depth - 1) for child in children]
    return "".join(parts) + ("\n" if str(node.get("type")) in LINE_ENDING else "")
