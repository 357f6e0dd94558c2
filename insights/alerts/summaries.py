"""An alert in words, with how its records differ from those of the theme that names it."""

from core import ids
from feedback.extracts.facts import Facts
from feedback.filters import Filters
from feedback.models import Feedback
from insights.alerts.announcer import TIME
from insights.models import Alert


def of(alert: Alert) -> str:
    """Returns the alert's summary, and why its figures may not be its theme's or topic's own."""
    kind, pk = ("theme", alert.theme_id) if alert.theme_id else ("topic", alert.topic_id)
    if not (alert.is_surge and pk):
        return alert.summary
    own = Filters(groups={kind: str(pk)}).facts(alert.workspace_id)
    linked = ids.from_queryset(alert.records.all())
    outside = alert.size - int(own.holds(linked).sum())
    if outside <= 0 and not _has_any_meanwhile(own.without(linked), alert):
        return alert.summary
    text = f"{alert.summary} These figures are of closely similar records, not of the whole {kind}"
    others = "other themes" if kind == "theme" else "outside it"
    return f"{text}, and include {outside:,} from {others}." if outside > 0 else f"{text}."


def _has_any_meanwhile(facts: Facts, alert: Alert) -> bool:
    """Tells whether any of these records came while the alert's did."""
    # One with no date goes by when it was stored, which only the database knows.
    late = facts.where(~(facts.seconds < alert.began_at.timestamp())).records
    records = Feedback.objects.filter(pk__in=ids.subquery(late)).alias(time=TIME)
    return records.filter(time__gte=alert.began_at, created_at__lte=alert.seen_at).exists()
