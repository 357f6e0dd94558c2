"""An alert in words, with how its records differ from those of the theme that names it."""

from feedback.filters import Filters
from insights.alerts.announcer import TIME
from insights.models import Alert


def of(alert: Alert) -> str:
    """Returns the alert's summary, and why its figures may not be its theme's or topic's own."""
    kind, pk = ("theme", alert.theme_id) if alert.theme_id else ("topic", alert.topic_id)
    if not (alert.is_surge and pk):
        return alert.summary
    own = Filters(groups={kind: str(pk)}).apply(alert.workspace)
    outside = alert.size - own.filter(alerts=alert).count()
    meanwhile = own.alias(time=TIME).filter(time__gte=alert.began_at, created_at__lte=alert.seen_at)
    if outside <= 0 and not meanwhile.exclude(alerts=alert).exists():
        return alert.summary
    text = f"{alert.summary} These figures are of closely similar records, not of the whole {kind}"
    others = "other themes" if kind == "theme" else "outside it"
    return f"{text}, and include {outside:,} from {others}." if outside > 0 else f"{text}."
