"""Positions on the search and record pages where higher apps show templates of their own."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from django.http import HttpRequest

Context = dict[str, Any]


class Slot(StrEnum):
    TOOLBAR = "toolbar"  # Above the results of a search.
    RESULT = "result"  # Among each result's facts, with its `record`.
    RECORD = "record"  # In the definition list of a record's page.
    STATEMENT = "statement"  # Under each `statement` on that page.


@dataclass(frozen=True)
class Panel:
    template: str
    # Called once for a page, with the page's context. The template sees both.
    extra_context: Callable[[HttpRequest, Context], Context] | None = None


_registered: dict[Slot, list[Panel]] = {slot: [] for slot in Slot}


def register(slot: Slot, panel: Panel) -> None:
    """Add a panel to a slot. An app does so in its `ready`."""
    if panel not in _registered[slot]:
        _registered[slot].append(panel)


def with_panels(request: HttpRequest, context: Context, *slots: Slot) -> Context:
    """Return the context with what its panels need, and with their templates in `panels`."""
    extra: Context = {}
    for slot in slots:
        for panel in _registered[slot]:
            if panel.extra_context:
                extra |= panel.extra_context(request, context)
    templates = {slot.value: [panel.template for panel in _registered[slot]] for slot in slots}
    return extra | context | {"panels": templates}
