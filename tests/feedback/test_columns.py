from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.helpers import run_import, stored

INPUTS = Path(__file__).parent / "inputs"
PLAY = """Package Name,Reviewer Language,Review Submit Date and Time,Star Rating,Review Title,\
Review Text,Developer Reply Text,Review Link
org.example,pt,2026-06-01T00:05:58Z,2,Slow,Takes a minute to open,We are sorry to hear that today,\
https://play.example/apps#p=org.example&reviewid=gp:AB1
org.example,en,2026-06-02T00:05:58Z,5,,,Thank you for the five stars,
"""
MONKEY = """Respondent ID,Collector ID,Start Date,End Date,IP Address,Email Address,First Name,\
How was it?,,What should change?,Your e-mail
,,,,,,,Response,Other (please specify),Open-Ended Response,Open-Ended Response
11,9,03/04/2026 10:11:57 AM,03/04/2026 10:20:55 PM,192.0.2.1,jo@example.com,Jo,\
It was mostly as I expected,Too loud in the hall,Parking,jo@example.com
"""
TYPEFORM = """#,What is your name?,What went wrong?,Start Date (UTC),Submit Date (UTC),Network ID
x7k2,Jo Ann Li,The form kept resetting,2026-03-01 10:00:00,2026-03-01 10:02:00,ab12cd
"""
TRUSTPILOT = """Review Id,Review Created (UTC),Review Username,Review User Email,Review Title,\
Review Content,Review Stars,Review Language,Company Response
65ab,2026-03-01 10:02:00,Jo,jo@example.com,Never again,It broke at once,1,en,Sorry to hear that
"""
LEGACY = """V1,V2,V3,V6,V8,V9,Q1
ResponseID,ResponseSet,Name,IPAddress,StartDate,EndDate,What should we change?
R_1,Default,"Li, Jo",192.0.2.1,2026-03-01 10:00:00,2026-03-01 10:02:00,Open earlier on Sundays
"""


def only(workspace, *fields):
    [record] = stored(workspace, *fields)
    return record


def test_google_play(workspace):
    job = run_import(workspace, PLAY.encode("utf-16"))
    assert (job.created, job.skipped) == (1, 1)
    assert only(workspace, "external_id", "text", "rating", "language", "source", "metadata") == (
        *("gp:AB1", "Slow\nTakes a minute to open", 2, "en", "Google Play"),
        {"Package Name": "org.example", "Reviewer Language": "pt"},
    )


def test_google_forms(workspace):
    job = run_import(workspace, (INPUTS / "google-forms.csv").read_bytes())
    assert (job.created, job.skipped) == (1, 1)
    assert only(workspace, "text", "submitted_at") == (
        "Tell me when the rider is running late",
        datetime(2026, 2, 5, 17, 24, 8, tzinfo=UTC),
    )


@pytest.mark.parametrize(
    ("content", "external_id", "text"),
    [
        (
            (INPUTS / "qualtrics.csv").read_text(),
            "R_example1",
            "We waited forty minutes for a table we had booked",
        ),
        (LEGACY, "R_1", "Open earlier on Sundays"),
        (TYPEFORM, "x7k2", "The form kept resetting"),
        (TRUSTPILOT, "65ab", "Never again\nIt broke at once"),
    ],
    ids=["qualtrics", "legacy qualtrics", "typeform", "trustpilot"],
)
def test_known_layouts_need_no_options(workspace, content, external_id, text):
    job = run_import(workspace, content)
    assert (job.skipped, job.rejected) == (0, 0)
    assert only(workspace, "external_id", "text") == (external_id, text)
    assert only(workspace, "submitted_at").month == 3
    assert not any(secret in str(only(workspace, "metadata")) for secret in ["Jo", "192.", "@"])


def test_a_survey_gives_a_record_for_each_answer(workspace):
    run_import(workspace, MONKEY)
    answers = {
        text: metadata["question"] for text, metadata in stored(workspace, "text", "metadata")
    }
    assert answers == {
        "Too loud in the hall": "How was it?: Other (please specify)",
        "Parking": "What should change?",
    }
    assert set(stored(workspace, "submitted_at")) == {datetime(2026, 3, 4, 22, 20, 55, tzinfo=UTC)}
    assert not any(secret in str(stored(workspace, "metadata")) for secret in ["Jo", "192.", "@"])
    assert run_import(workspace, MONKEY).unchanged == 2


def test_columns_are_proposed_from_their_contents_and_personal_ones_left_out(workspace):
    people = ["Jo Li", "Ana Ruiz", "Bo Eck", "Al Shah", "Ed Fox"]
    rows = [
        f"Kettle,{person},p{n}@example.com,192.0.2.{n},2026-01-0{n},en,It leaked on day {n} of use"
        for n, person in enumerate(people, 1)
    ]
    run_import(workspace, "\n".join(["Product name,a,b,c,d,e,f", *rows]))
    assert stored(workspace, "text", "submitted_at", "language", "metadata")[0] == (
        *("It leaked on day 1 of use", datetime(2026, 1, 1, tzinfo=UTC), "en"),
        {"Product name": "Kettle"},
    )


def test_a_choice_overrides_the_proposal(workspace):
    content = "text,Notes,email\nIgnore me,Use me,jo@example.com\n"
    run_import(workspace, content, roles=[("notes", "text"), ("email", "metadata")])
    metadata = {"text": "Ignore me", "email": "jo@example.com"}
    assert only(workspace, "text", "metadata") == ("Use me", metadata)
    error = run_import(workspace, content, roles=[("nope", "text")]).error
    assert error == "There is no column 'nope'. The columns are: 'text', 'Notes', 'email'."
