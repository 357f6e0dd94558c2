import pytest

from tests.helpers import make_workspace


@pytest.fixture
def workspace(db):
    """Most of these tests need no model. One that does asks for `encoder`."""
    return make_workspace("shop")
