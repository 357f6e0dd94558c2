"""Coordinates for the charts, which are drawn on the server."""

from collections.abc import Sequence
from typing import Any

from insights.trends.series import Series


def sparkline(counts: Sequence[float]) -> str:
    """Returns the points of a line in a view of 100 by 24."""
    top, last = max(counts, default=0) or 1, max(len(counts) - 1, 1)
    return " ".join(f"{100 * n / last:.1f},{22 - 20 * c / top:.1f}" for n, c in enumerate(counts))


def bars(series: Series, measure: str) -> dict[str, Any]:
    """Lays out a bar chart. It uses percentages, so that the text keeps its size on a phone."""
    values = [getattr(point, measure) or 0 for point in series.points]
    top, width = max(values, default=0) or 1, 100 / max(len(values), 1)
    return {
        "top": f"{top:,}" if measure == "count" else f"{top:.1%}",
        "first": series.points[0].start if values else None,
        "last": series.points[-1].end if values else None,
        "bars": [
            {
                "point": point,
                "x": f"{width * (n + 0.1):.2f}%",
                "width": f"{width * 0.8:.2f}%",
                "y": f"{100 - 100 * value / top:.1f}%",
                "height": f"{100 * value / top:.1f}%",
            }
            for n, (point, value) in enumerate(zip(series.points, values, strict=True))
        ],
    }
