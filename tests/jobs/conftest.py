import pytest

from feedback.models import Cleanup
from jobs import runner
from tests.helpers import make_workspace


@pytest.fixture
def workspace(db):
    """Jobs need no model."""
    return make_workspace("shop")


@pytest.fixture
def job(workspace):
    return runner.submit(Cleanup(workspace=workspace, masks=True, total=10))
