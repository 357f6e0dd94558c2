"""The issues that a team follows, with who has each and how far it has come."""

from dataclasses import dataclass

from insights.models import Topic
from insights.reports.findings import Describer, Finding
from insights.topics import checks


@dataclass(frozen=True)
class Followed:
    finding: Finding
    owner: str
    status: str
    status_name: str
    ticket_url: str
    is_counting: bool
    estimate: checks.Estimate | None


def listed(describer: Describer) -> list[Followed]:
    """Returns every topic, largest first."""
    scope = describer.scope
    topics = sorted(scope.breakdown.topics(), key=lambda each: -each.size)
    options = scope.selection.options
    # A checked count is of the whole workspace.
    is_whole = not (options.filters or options.collapse or scope.selection.text)
    return [
        Followed(
            finding,
            scope.words(str(topic.owner or "")),
            topic.status,
            topic.get_status_display(),
            topic.ticket_url,
            topic.is_counting,
            checks.estimate(topic) if is_whole else None,
        )
        for stats, finding in zip(topics, describer.findings(topics), strict=True)
        if isinstance(topic := stats.group, Topic)
    ]
