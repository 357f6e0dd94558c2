"""The issues that a team follows, with who has each and how far it has come."""

from dataclasses import dataclass

from insights.models import Topic
from insights.reports.findings import Describer, Finding
from insights.topics import checks


@dataclass(frozen=True)
class Followed:
    finding: Finding
    theme: int | None  # The one that it follows. Without one, it is a search.
    owner: str
    status: str
    status_name: str
    ticket_url: str
    is_counting: bool
    estimate: checks.Estimate | None

    @property
    def kind(self) -> str:
        """What is followed. A search counts other records than a theme of the same name."""
        return "Followed theme" if self.theme else "Followed search"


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
            topic.theme_id,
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
