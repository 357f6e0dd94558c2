from datetime import timedelta

import pytest

from insights import schedule
from tests.helpers import analyse


@pytest.fixture(autouse=True)
def _no_pause(monkeypatch):
    monkeypatch.setattr(schedule, "PAUSE", timedelta(0))
    monkeypatch.setattr(schedule, "PAUSE_A_RECORD", timedelta(0))


@pytest.fixture
def analysed(reviews):
    analyse()
    return reviews
