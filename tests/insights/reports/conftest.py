import pytest

from tests.helpers import make_workspace, store
from tests.insights.reports.builders import on, theme


@pytest.fixture
def workspace(db):
    return make_workspace("shop")


@pytest.fixture
def shop(workspace):
    """Ten weeks of reviews. Cold food surges in the last week, in version 4.10."""
    rows = []
    for n in range(560):
        is_cold = (n < 56 and n % 2 == 0) or n % 47 == 0
        rows.append(
            {
                "text": f"Review {n} of 560",
                "submitted_at": on(n // 8),
                "rating": 1 if is_cold else 2 if n % 5 == 1 else 5,
                "source": "app" if n % 3 else "web",
                "language": ["en", "en-GB", "de"][n % 3],
                "metadata": {"version": "4.10" if n < 56 else "4.9"},
            }
        )
    records = store(workspace, *rows)
    theme(workspace, "Food is cold", [each for each in records if each.rating == 1])
    theme(workspace, "Driver is late", records[1::5])
    theme(workspace, "Tasty", records[3::4], "praise")
    theme(workspace, "Add tips", records[7::40], "request")
    theme(workspace, "Worst ever", records[::9], aside="vague")
    theme(workspace, "Hidden", records[::7], is_hidden=True)
    return workspace
