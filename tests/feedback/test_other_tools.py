"""Files as help desks, chats, app stores and data frames write them. All are model-written."""

import csv
import io
import json
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from feedback.importing import dates, planner, uploads
from feedback.importing.entries import Reader
from feedback.importing.plan import Choices
from feedback.importing.readers import json_files
from tests.feedback.samples import LATE, WET, notes, xlsx
from tests.helpers import run_import, stored

INPUTS = Path(__file__).parent / "inputs"


def import_input(workspace, name):
    return run_import(workspace, (INPUTS / name).read_bytes(), name)


def test_a_column_of_html(workspace):
    job = import_input(workspace, "search-html.csv")
    assert stored(workspace, "text")[1:5] == [
        "I was charged twice for one order.",
        "The café voucher won't scan & nobody helps.",
        "Kettle Toaster Blender\n\nThese three were missing.",
        "The font is too small to read.",
    ]
    assert "holds HTML" in notes(job)


def test_html_that_starts_late_and_is_longer_than_a_text_may_be(workspace, monkeypatch):
    monkeypatch.setattr(planner, "SAMPLE_ROWS", 2)
    long = f"<p><img src='data:{'A' * 120_000}'>Wet</p>"
    run_import(workspace, f'id,text\n1,"a < b\nc"\n2,Fine\n3,<p>Late</p>\n4,{long}\n')
    assert stored(workspace, "text") == ["a < b\nc", "Fine", "Late", "Wet"]


def test_entities_are_decoded_and_tags_in_one_row_stay(workspace):
    run_import(workspace, "text\nFish &amp; chips\n<b>Cold</b> fish\nFine\n")
    assert stored(workspace, "text") == ["Fish & chips", "<b>Cold</b> fish", "Fine"]


def test_our_own_export_is_taken_as_it_is(workspace):
    header = "id,external_id,text,source,category,rating,language,submitted_at,metadata\n"
    texts = ["<p>a</p>", "<p>b</p>", "<p>c</p>", "NA", "NA"]
    run_import(workspace, header + "".join(f",,{text},,,,,,\n" for text in texts))
    assert stored(workspace, "text") == texts


def test_the_draft_is_right_for_the_sample(workspace):
    content = b"id,direction,text\n7.9E+17,in,<p>Late</p>\n7.9E+17,out,<p>Sorry</p>\n"
    draft = planner.draft(uploads.receive(workspace, "a.csv", [content], Choices()))
    [entry], [reply] = map(Reader(draft.table, draft.plan).read, draft.sample)
    assert (entry.fields["text"], entry.fields["external_id"]) == ("Late", "")
    assert (entry.raw_text, type(reply).__name__) == ("<p>Late</p>", "Skipped")
    assert len(draft.plan.notes) == 3


def test_the_companys_replies_are_skipped(workspace):
    job = import_input(workspace, "chat-both-sides.csv")
    assert (stored(workspace, "external_id"), job.skipped) == (["1", "3"], 2)
    assert "own replies" in notes(job)


@pytest.mark.parametrize(
    ("header", "first", "second", "skipped"),
    [
        ("Direction", "Inbound", "Outbound", 1),
        ("author_type", "user", "admin", 1),
        ("speaker", "Customer", "Agent", 1),
        ("is_agent", "0", "1", 1),
        ("chat_id,role", "7,user", "7,admin", 1),
        ("role", "user", "admin", 0),
        ("role", "nurse", "agent", 0),
        ("direction,rating", "inbound,4", "outbound,2", 0),
    ],
)
def test_who_wrote_a_row(workspace, header, first, second, skipped):
    job = run_import(workspace, f"{header},message\n{first},{LATE}\n{second},{WET}\n")
    assert (stored(workspace, "text"), job.skipped) == ([LATE, WET][: 2 - skipped], skipped)


@pytest.mark.parametrize(
    "header",
    [
        "customer_message,agent_message,x",
        "question,answer,x",
        "Description,Comment,Assignee",
        "Details,Agent comments on how it was solved,x",
    ],
)
def test_the_customers_text_is_chosen_over_the_agents(workspace, header):
    sorry = "We are very sorry and have sent you another one"
    run_import(workspace, f"{header}\n{LATE},{sorry} today,a\n{WET},{sorry} now,a\n")
    assert stored(workspace, "text") == [LATE, WET]


def test_a_filled_id_is_chosen_over_an_empty_one(workspace):
    run_import(workspace, "external_id,id,text\n,a1,Late\nx,a2,Wet\n")
    assert stored(workspace, "external_id") == ["a1", "a2"]


def test_rounded_ids_are_not_used(workspace):
    for name in ["ids-through-excel.csv", "ids-through-excel-next.csv"]:
        assert "rounded" in notes(import_input(workspace, name))
    assert stored(workspace, "external_id") == [""] * 6


@pytest.mark.parametrize(
    ("content", "is_rounded"),
    [
        ('id,text\n1,a\n2,b\n3,c\n"7,9E+17",d\n', True),
        ("id,text\n791557012345678000,a\n791557012345679000,b\n", True),
        ("id,text\n791557012345678000,a\n12e45,b\n791557012345678123,c\n", False),
        (xlsx(Data=[["id", "text"], [1, "a"], [7.91557012345678e17, "b"]]), True),
        (xlsx(Data=[["id", "text"], [4915570123456780, "a"]]), True),
        (
            xlsx(Data=[["id", "text"], ["791557012345677952", "a"], ["4915570123456780", "b"]]),
            False,
        ),
    ],
    ids=["late", "zeros", "by chance", "number", "sixteen digits", "text cells"],
)
def test_signs_of_rounding(workspace, monkeypatch, content, is_rounded):
    monkeypatch.setattr(planner, "SAMPLE_ROWS", 3)
    job = run_import(workspace, content)
    assert ("rounded" in notes(job), any(stored(workspace, "external_id"))) == (
        is_rounded,
        not is_rounded,
    )


PANDAS = (INPUTS / "pandas-index.csv").read_text()


@pytest.mark.parametrize(
    "content",
    [PANDAS, xlsx(Data=csv.reader(io.StringIO(PANDAS))), PANDAS[1:], f"Unnamed: 0{PANDAS}"],
    ids=["csv", "xlsx", "r", "saved twice"],
)
def test_a_data_frames_index_is_left_out(workspace, content):
    run_import(workspace, content)
    assert stored(workspace, "external_id", "rating", "submitted_at__day", "metadata") == [
        ("r-1", 2, 14, {}),
        ("r-2", 5, 15, {}),
        ("r-3", 1, 16, {}),
    ]


def test_every_answer_is_kept_where_there_is_no_header(workspace):
    job = import_input(workspace, "forms-no-header.csv")
    assert (job.total, job.created, job.skipped) == (5, 8, 1)
    assert {"The soup is usually cold by noon.", "Bigger plates"} < set(stored(workspace, "text"))
    assert "Pat" not in str(stored(workspace, "metadata"))
    assert "no header" in notes(job)


@pytest.mark.parametrize(
    "content",
    [
        f"1,2026-01-01,complaint,{LATE}\n2,2026-01-02,praise,{WET}\n",
        f"pat@example.com,No,{LATE}\nsam@example.com,Yes,{WET}\n",
        f"Leeds,{LATE}.\nYork,{WET}.\n",
        f"angry,{LATE}\nsad,{WET}\nangry,\n",
        f",0\n0,{LATE}\n1,{WET}\n",
    ],
)
def test_a_row_of_data_is_not_taken_for_the_header(workspace, content):
    run_import(workspace, content)
    assert [text.rstrip(".") for text in stored(workspace, "text")] == [LATE, WET]


def test_rows_above_the_header_are_told(workspace):
    job = run_import(workspace, f"March report\nBy Ana\nid,rating,text\n1,2,{LATE}\n")
    assert "2 rows above the header are not imported: 'March report'; 'By Ana'." in notes(job)


def test_jira(workspace):
    import_input(workspace, "jira-agent-comment.csv")
    assert stored(workspace, "external_id", "text", "metadata")[0] == (
        "HD-1",
        "Cannot print\nThe printer on floor two ignores my jobs.",
        {"Issue id": "10041"},
    )


def test_zendesk_tickets_are_updated(workspace):
    import_input(workspace, "zendesk-monday.json")
    assert import_input(workspace, "zendesk-friday.json").updated == 2
    assert stored(workspace, "external_id") == ["35001", "35002"]


def test_freshdesk(workspace):
    import_input(workspace, "freshdesk-cc.json")
    assert stored(workspace, "text", "source", "metadata")[0] == (
        "Invoice wrong\nThe invoice shows last year's price.",
        "",
        {"source": 1},
    )


def test_older_surveymonkey(workspace):
    job = import_input(workspace, "surveymonkey-older.csv")
    assert (job.total, job.created) == (3, 3)
    assert stored(workspace, "text")[0] == "Keep the shop open later on Fridays"


PAT, WHEN = {"name": "Pat Example", "email": "pat@example.com"}, "2026-03-14T09:12:00Z"
PARAGRAPH = {"type": "paragraph", "content": [{"type": "text", "text": LATE}]}
APPLE = {"id": "A-1", "title": "Slow", "content": LATE, "im:rating": "2", "updated": WHEN}
ENTRY = {name: {"label": value} for name, value in APPLE.items()} | {"author": PAT}
ISSUE = {"summary": "Slow", "created": WHEN, "reporter": {"displayName": "Pat Example"}}
TICKET = {"id": "A-1", "subject": "Slow", "raw_subject": "Slow", "created_at": WHEN}
REVIEW = {"rating": 2, "title": "Slow", "body": LATE, "createdDate": WHEN}


def conversation(number, kind):
    source = {"subject": "<p>Slow</p>", "body": f"<p>{LATE}</p>", "author": PAT | {"type": kind}}
    parts = {"conversation_parts": [{"body": "Sorry", "author": PAT}]}
    return {"id": number, "created_at": 1773479520, "source": source, "conversation_parts": parts}


EXPORTS = {
    "zendesk.csv": f"Id,Requester,Subject,Description,Via,Created at\n"
    f"A-1,Pat,Slow,{LATE},Mail,{WHEN}",
    "zendesk.json": {
        "tickets": [TICKET | {"description": LATE}, TICKET | {"id": 2, "status": "deleted"}],
        "users": [PAT] * 3,
    },
    "freshdesk.csv": f"Ticket ID,Subject,Description,Agent,Created time\n"
    f"A-1,Slow,{LATE},Pat,{WHEN}",
    "intercom.json": {"conversations": [conversation("A-1", "lead"), conversation("2", "admin")]},
    "jira-de.csv": "Zusammenfassung;Vorgangsschlüssel;Autor;Erstellt;Beschreibung;Kommentar\n"
    f"Slow;A-1;Pat;14/Mär/26 9:12 AM;{LATE};Hallo Pat, wir haben ein neues Paket geschickt",
    "jira-fr.csv": "Résumé,Clé de ticket,Rapporteur,Création,Description\n"
    f"Slow,A-1,Pat,14/mars/26 09:12,{LATE}",
    "jira.json": {
        "issues": [
            {
                "id": "10041",
                "key": "A-1",
                "fields": ISSUE | {"description": {"type": "doc", "content": [PARAGRAPH]}},
            }
        ]
    },
    "feed.json": {"feed": {"entry": [{"title": {"label": "App"}}, ENTRY], "link": [{}] * 6}},
    "feed-of-one.json": {"feed": {"entry": ENTRY, "link": [{}] * 6}},
    "connect.json": {"data": [{"id": "A-1", "attributes": REVIEW | {"reviewerNickname": "Pat"}}]},
}


@pytest.mark.parametrize("name", EXPORTS)
def test_known_exports_need_no_options(workspace, name):
    export = EXPORTS[name]
    run_import(workspace, export if isinstance(export, str) else json.dumps(export), name)
    assert stored(workspace, "external_id", "text", "source", "submitted_at") == [
        ("A-1", f"Slow\n{LATE}", "", datetime.fromisoformat(WHEN))
    ]
    assert "pat" not in str(stored(workspace, "metadata")).lower()


def test_a_help_desks_subjects_are_the_text_if_there_is_no_other(workspace):
    run_import(workspace, f"Summary,Issue key,Comment\nSlow,A-1,{WET}\n")
    assert stored(workspace, "text") == ["Slow"]


def test_qualtrics_names_its_time_zone(workspace):
    zone = '""recordedDate"",""timeZone"":""America/Denver""'
    run_import(workspace, (INPUTS / "qualtrics.csv").read_text().replace('""recordedDate""', zone))
    assert stored(workspace, "submitted_at") == [datetime(2026, 3, 2, 16, 12, 30, tzinfo=UTC)]


def test_long_german_dates(workspace):
    import_input(workspace, "german-long-dates.csv")
    assert stored(workspace, "submitted_at") == [
        datetime(2026, 1, 15, 12, 39, 50, tzinfo=UTC),
        datetime(2026, 3, 2, 8, 5, 10, tzinfo=UTC),
    ]


@pytest.mark.parametrize(
    "value",
    [
        "1. August 2026 um 19:24:00 Mitteleuropäische Sommerzeit",
        "01.08.2026 19:24 Uhr MESZ",
        "samedi 1er août 2026 à 17h24",
        "sábado, 1 de agosto de 2026, 5:24 p. m.",
        "1 agosto 2026 alle ore 18:24 GMT+1",
        "1 sierpnia 2026 17:24",
        "1 августа 2026 г., 17:24",
        "1 Αυγούστου 2026 - 5:24 μ.μ.",
        "1 Ağustos 2026 17:24",
        "1 अगस्त 2026, 5:24 pm",
        "August 1, 2026 at 10:24:00 AM Pacific Daylight Time",
    ],
)
def test_month_and_zone_names_in_other_languages(value):
    assert dates.parse(value, dates.DAY, UTC) == datetime(2026, 8, 1, 17, 24, tzinfo=UTC)


def test_nan_in_json(workspace):
    import_input(workspace, "json-nan.json")
    assert stored(workspace, "rating") == [4, None]


@given(
    st.lists(st.lists(st.sampled_from(["NaN", "-Infinity", '"', "\\", " a"])).map("".join)),
    st.integers(1, 9),
)
def test_nan_is_replaced_only_outside_strings_wherever_a_chunk_ends(texts, size):
    source = json.dumps([[text, float("nan"), float("-inf")] for text in texts])
    chunks = (source[start : start + size] for start in range(0, len(source), size))
    assert json.loads("".join(json_files._with_nulls(chunks))) == [[t, None, None] for t in texts]


def test_na_as_the_mark_for_no_answer(workspace):
    job = import_input(workspace, "na-as-text.csv")
    assert (stored(workspace, "external_id"), job.skipped) == (["2482"], 2)


def test_what_people_typed_for_nothing_stays(workspace):
    answers = ["NA", "n/a", "NA", "Late", "Wet", "Cold", "Slow"]
    run_import(workspace, "\n".join(["comment", *answers]))
    assert stored(workspace, "text") == answers


def test_people_are_left_out(workspace):
    people = {"creator": "pat", "owner": {"login": "pat"}, "cc_emails": [], "seen": [PAT]}
    item = {"text": LATE, "copy": "pat@example.com, sam@example.com", "watchers": 3} | people
    run_import(workspace, json.dumps([item]), "a.json")
    assert stored(workspace, "metadata") == [{"watchers": 3}]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (['"late, wet box"', "gift card"], [["late", "wet box"], ["gift card"]]),
        (["late wet_box", "gift"], [["late", "wet_box"], ["gift"]]),
        (["\"['late', 'wet']\"", "['gift']"], [["late", "wet"], ["gift"]]),
        (["firefox;settings;", "gift"], ["firefox;settings;", "gift"]),
    ],
)
def test_tags_become_a_list(workspace, cells, expected):
    run_import(workspace, "id,text,Tags\n1,Late,{}\n2,Wet,{}\n".format(*cells))
    assert stored(workspace, "metadata") == [{"Tags": tags} for tags in expected]


def test_repeated_label_columns_become_one_list(workspace):
    run_import(workspace, "text,Labels,Labels\nLate,van,rain\n")
    assert stored(workspace, "metadata") == [{"Labels": ["van", "rain"]}]
