"""Adds the channels that a workspace's alerts are sent to."""

from collections.abc import Iterable

from core.errors import Refused
from insights.models import Channel
from workspaces.models import Workspace

MAX_CHANNELS = 50


class TooManyChannels(Refused):
    """The workspace already has as many channels as it can."""


def add_channel(workspace: Workspace, site: str, address: str, events: Iterable[str]) -> Channel:
    """Adds a webhook or an e-mail address. `site` is the base URL of its messages' links."""
    if workspace.channels.count() >= MAX_CHANNELS:
        raise TooManyChannels(f"There can be {MAX_CHANNELS}.")
    return workspace.channels.create(
        kind=Channel.Kind.WEBHOOK if "://" in address else Channel.Kind.EMAIL,
        address=address,
        events=sorted(set(events)),
        site=site.rstrip("/"),
    )
