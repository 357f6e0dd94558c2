"""One declaration gives a filter everywhere, and one on another table never goes stale."""

import json
from dataclasses import make_dataclass
from datetime import UTC, datetime
from functools import partial
from io import StringIO

import pytest
from django.core.management import call_command
from django.db import connection
from django.db.models import Q
from django.test.utils import CaptureQueriesContext
from rest_framework.fields import BooleanField, CharField

from feedback import filters, serializers
from feedback.filter_types import Filter
from feedback.filters import FILTERS, Filters
from tests.helpers import listed, make_workspace, store

TEXT = partial(CharField, required=False)


@pytest.fixture
def declare(monkeypatch):
    """Stand in for adding a field to `Filters`."""

    def add(name, declaration):
        field = name, object, None
        extended = make_dataclass("Filters", [field], bases=(Filters,), frozen=True)
        monkeypatch.setitem(FILTERS, name, declaration)
        for module in [filters, serializers]:
            monkeypatch.setattr(module, "Filters", extended)

    return add


def correct(record, statement_hash="a"):
    record.tone_corrections.create(
        workspace=record.workspace, statement_hash=statement_hash, tone="praise"
    )


def printed_count(*options):
    output = StringIO()
    call_command("search_feedback", "parcel", "--json", "--workspace=shop", *options, stdout=output)
    return json.loads(output.getvalue())["count"]


@pytest.mark.parametrize(
    "condition",
    ["tone_corrections__tone", lambda _, value: Q(tone_corrections__tone=value)],
    ids=["lookup", "function"],
)
def test_a_filter_on_another_table_follows_that_table(declare, api, five, condition):
    declare("corrected_to", Filter("Corrected to", TEXT, condition))

    def found():
        return [each["id"] for each in listed(api, "search/", q="parcel", corrected_to="praise")]

    assert found() == []
    correct(five[0])
    assert found() == [five[0].pk]
    five[0].tone_corrections.all().delete()
    assert found() == []


def test_a_declared_filter_is_in_the_api_the_page_and_the_commands(declare, api, log_in, five):
    declare("corrected_to", Filter("Corrected to", TEXT, "tone_corrections__tone"))
    for statement_hash in "ab":
        correct(five[1], statement_hash)
    assert [each["id"] for each in listed(api, "feedback/", corrected_to="praise")] == [five[1].pk]
    page = log_in("viewer").get("/w/shop/search/", {"corrected_to": "praise"})
    control = '<input form="search" type="text" name="corrected_to" value="praise">'
    assert f"Corrected to {control}" in page.text
    assert page.context["count"] == 1
    assert (printed_count(), printed_count("--corrected-to=praise")) == (1, 0)


def test_a_flag_that_is_left_out_of_a_command_filters_nothing(declare, five):
    declare("unrated", Filter("Unrated", partial(BooleanField, required=False), "rating__isnull"))
    assert (printed_count(), printed_count("--unrated")) == (1, 1)


@pytest.mark.parametrize("name", [name for name, each in FILTERS.items() if each.is_stable])
def test_a_filter_that_is_new_reads_no_record(db, name):
    store(workspace := make_workspace("shop"), "Late")
    examples = {"number": 1, "date": datetime(2026, 1, 1, tzinfo=UTC)}
    chosen = Filters(**{name: examples.get(FILTERS[name].input_type, "a")})
    Filters(source="b").facts(workspace.pk)
    with CaptureQueriesContext(connection) as queries:
        assert not chosen.facts(workspace.pk).size
    # Only the spellings of a language are looked up, along an index.
    assert {q["sql"].split()[4] for q in queries if "hops" not in q["sql"]} == {"feedback_stamp"}
