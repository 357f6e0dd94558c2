"""Schemathesis sends every call in our schema both what it allows and what it does not."""

import hypothesis
import pytest
import schemathesis
from django.core.signals import request_finished, request_started
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections, transaction
from drf_spectacular.generators import SchemaGenerator
from hypothesis import strategies as st

from search.encoders import hub
from search.encoders.spec import ModelError
from tests.furnished import ID, furnish
from workspaces.models import ApiKey

pytestmark = pytest.mark.filterwarnings("ignore")


def test_no_call_gives_a_server_error(workspace, monkeypatch, request, settings):
    furnish(workspace)

    def offline(name, revision=None):
        raise ModelError("Made-up names are not sent to the hub.")

    monkeypatch.setattr(hub, "snapshot", offline)
    for signal in [request_started, request_finished]:  # They would end the test's transaction.
        signal.disconnect(close_old_connections)
        request.addfinalizer(lambda signal=signal: signal.connect(close_old_connections))
    schema = schemathesis.openapi.from_dict(SchemaGenerator().get_schema(public=True))
    schema.app = get_wsgi_application()
    headers = {"Authorization": f"Bearer {ApiKey(workspace=workspace, role='admin').issue()}"}
    statuses = set()

    for operation in (result.ok() for result in schema.get_all_operations()):
        modes = [operation.as_strategy(generation_mode=m) for m in schemathesis.GenerationMode]

        @hypothesis.settings(
            max_examples=8,
            suppress_health_check=list(hypothesis.HealthCheck),
            phases=[hypothesis.Phase.generate],
        )
        @hypothesis.given(st.one_of(modes), st.integers(0, 3))
        def check(case, exists):
            if exists:
                case.path_parameters = dict.fromkeys(case.path_parameters or {}, ID)
            with transaction.atomic():
                status = case.call(headers=headers).status_code
                transaction.set_rollback(True)
            statuses.add(status)
            assert status < 500

        check()
    assert statuses >= {200, 201, 204, 400, 404}
