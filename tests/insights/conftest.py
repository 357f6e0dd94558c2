from datetime import timedelta

import pytest

from insights import analysis
from tests.helpers import analyse


@pytest.fixture(autouse=True)
def _no_pause(monkeypatch):
    monkeypatch.setattr(analysis, "PAUSE", timedelta(0))
    monkeypatch.setattr(analysis, "PAUSE_A_RECORD", timedelta(0))


@pytest.fixture
def analysed(reviews):
    analyse()
    return reviews
