import codecs
import csv
import io
import json
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from odf import opendocument, table, text

from feedback.importing import dates, uploads, values
from feedback.importing.readers import formats, text_files
from tests.feedback.samples import xlsx
from tests.helpers import add, run_import, search, stored, texts

INPUTS = Path(__file__).parent / "inputs"
FIELDS = "external_id", "submitted_at", "rating", "text"
ROWS = [
    ["id", "date", "rating", "text"],
    ["r1", "2026-03-25", "4.5", 'Très lent, déçu: "neuf" jours'],
    ["r2", "2026-04-02", "2", "Livraison très rapide; merci à vous"],
]
EXPECTED = [
    ("r1", datetime(2026, 3, 25, tzinfo=UTC), 4.5, ROWS[1][3]),
    ("r2", datetime(2026, 4, 2, tzinfo=UTC), 2, ROWS[2][3]),
]


def delimited(rows, **dialect):
    output = io.StringIO()
    csv.writer(output, **dialect).writerows(rows)
    return output.getvalue()


def ods(rows):
    document, sheet = opendocument.OpenDocumentSpreadsheet(), table.Table(name="Sheet")
    for row in rows:
        sheet.addElement(line := table.TableRow())
        for value in row:
            line.addElement(cell := table.TableCell(valuetype="string"))
            cell.addElement(text.P(text=value))
    document.spreadsheet.addElement(sheet)
    document.save(output := io.BytesIO())
    return output.getvalue()


def zipped(**members):
    with zipfile.ZipFile(output := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for folder, content in members.items():
            archive.writestr(f"{folder}/part.xml", content)
    return output.getvalue()


OBJECTS = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]
TYPED = [ROWS[0], *([i, moment.replace(tzinfo=None), r, t] for i, moment, r, t in EXPECTED)]
SAME = {
    "plain.csv": delimited(ROWS),
    "western.csv": delimited(ROWS, delimiter=";").replace("4.5", "4,5").encode("cp1252"),
    "unicode.txt": delimited(ROWS, delimiter="\t").encode("utf-16"),
    "bars.csv": codecs.BOM_UTF8 + delimited(ROWS, delimiter="|", lineterminator="\r").encode(),
    "titled.csv": delimited([["Feedback"], ["Exported by", "Ana"], [], *ROWS, ["", "", "", ""]]),
    "shouting.csv": "sep=,\n" + delimited([[f"{name.upper()} " for name in ROWS[0]], *ROWS[1:]]),
    "joined.csv": delimited([*ROWS[:2], ROWS[0], ROWS[2]]),
    "typed.xlsx": xlsx(Notes=[["About"]], Data=[["Feedback"], [], *TYPED]),
    "misnamed.csv": xlsx(Data=ROWS),
    "open.ods": ods(ROWS),
    "list.json": json.dumps(OBJECTS, indent=1),
    "wrapped.json": json.dumps({"tags": ["a", "b", "c"], "data": {"reviews": OBJECTS}}).encode(
        "utf-16"
    ),
    "lines.jsonl": "\n\n".join(map(json.dumps, OBJECTS)),
    "lines.json": "\n".join(map(json.dumps, OBJECTS)),
}


@pytest.mark.parametrize("name", SAME)
def test_however_it_is_saved_it_gives_the_same_records(workspace, name):
    job = run_import(workspace, SAME[name], name)
    assert (job.state, job.error, job.rejected, job.skipped) == ("done", "", 0, 0)
    assert stored(workspace, *FIELDS) == EXPECTED
    assert not uploads.is_kept(job)


def import_input(workspace, name, **choices):
    return run_import(workspace, (INPUTS / name).read_bytes(), name, **choices)


def test_a_german_spreadsheet(workspace):
    import_input(workspace, "spreadsheet-de.csv")
    assert stored(workspace, *FIELDS) == [
        ("001", datetime(2026, 4, 3, tzinfo=UTC), 4.5, "Das Paket kam zu spät, schöne Grüße"),
        (
            "002",
            datetime(2026, 4, 25, tzinfo=UTC),
            1,
            "Zweimal 12,50 € abgebucht; bitte zurückzahlen",
        ),
    ]


def test_a_byte_order_mark_before_a_quoted_header(workspace):
    import_input(workspace, "bom-quoted-header.csv")
    assert stored(workspace, "external_id") == ["a1"]


def test_awkward_text_stays_text(encoder, workspace):
    job = import_input(workspace, "awkward-text.csv")
    assert (job.created, job.skipped) == (6, 1)
    assert {"Screen froze after the update", "NA"} <= set(stored(workspace, "text"))
    assert "<b>Broken</b> seal & missing <script>cap</script>" in stored(workspace, "text")
    add(workspace)
    for word in ["भुगतान", "A-77413", "E4012"]:
        assert word in texts(search(workspace, word))[0]


def test_ambiguous_dates_store_nothing_until_the_order_is_given(workspace):
    job = import_input(workspace, "ambiguous-dates.csv")
    assert (job.state, stored(workspace, "id")) == ("failed", [])
    assert "column 'date'" in job.error
    import_input(workspace, "ambiguous-dates.csv", date_order="month")
    assert [moment.month for moment in stored(workspace, "submitted_at")] == [3, 5]


def test_the_last_row_can_settle_the_date_order_and_the_encoding(workspace):
    rows = "".join(f"03/04/2026,the parcel was late for the {n}th time\n" for n in range(3000))
    content = f"date,text\n{rows}04/25/2026,livraison très lente et je suis déçu\n"
    run_import(workspace, content.encode("cp1252"))
    found = stored(workspace, "submitted_at", "text")
    assert (found[0][0].month, found[-1][1]) == (3, "livraison très lente et je suis déçu")


ASCII_LINES = "The parcel took nine days to arrive\n" * 30_000
RUSSIAN, JAPANESE = "Посылка шла девять дней", "配送がとても遅かったです"


@pytest.mark.parametrize(
    ("before", "after"),
    [("", ""), (ASCII_LINES, ""), ("", ASCII_LINES)],
    ids=["alone", "last", "first"],
)
@pytest.mark.parametrize(
    ("encoding", "line"),
    [
        *((name, "café") for name in ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"]),
        ("cp1251", RUSSIAN),
        ("cp932", JAPANESE),
        ("ascii", "\x1b[32mLate\x1b[0m"),
    ],
)
def test_one_line_is_enough_to_tell_the_encoding(tmp_path, encoding, line, before, after):
    content = f"text\n{before}{line}\n{after}"
    (path := tmp_path / "file").write_bytes(content.encode(encoding))
    assert path.read_text(text_files.detect(path)[0]) == content


@pytest.mark.parametrize("words", ["naïve", "Müller piñata", "crème Nestlé™"])
def test_a_few_accents_in_an_english_file_are_read_as_western(tmp_path, words):
    content = "text\n" + "The parcel was late and nobody answered\n" * 50 + f"So {words} of them\n"
    (path := tmp_path / "file").write_bytes(content.encode("cp1252"))
    assert path.read_text(text_files.detect(path)[0]) == content


def test_an_accent_at_the_end_of_one_long_line_of_json(tmp_path):
    items = ["The parcel was late"] * 20_000 + ["Très déçu"]
    (path := tmp_path / "file").write_bytes(json.dumps(items, ensure_ascii=False).encode())
    assert [row.cells["text"] for row in formats.open_table(path, "a.json").rows()] == items


def test_dates_that_contradict_each_other_are_not_guessed(workspace):
    job = run_import(workspace, "date,text\n25/04/2026,a\n04/25/2026,b\n")
    assert "'25/04/2026' and '04/25/2026'" in job.error


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.txt", 'Late, again\n\n"Great" shop, really\n', ["Late, again", '"Great" shop, really']),
        ("a.csv", "Comment\nLate, again\nBad, very\n", ["Late, again", "Bad, very"]),
        ("a.csv", "The parcel was late\nGood\n", ["The parcel was late", "Good"]),
        (
            "a.csv",
            "7,The parcel was late\n8,It broke at once\n",
            ["The parcel was late", "It broke at once"],
        ),
        ("a.tsv", 'id\ttext\n1\t"Great" shop\n2\t5" nail\n', ['"Great" shop', '5" nail']),
        ("a.csv", "kind,words\nfeedback,It was late again\n", ["It was late again"]),
        (
            "a.csv",
            "Title,Body\nLate,Nine days\nOnly this,\nSlow…,Slow van\n",
            ["Late\nNine days", "Only this", "Slow van"],
        ),
        ("a.json", '["Late", "Broken"]', ["Late", "Broken"]),
        ("a.json", '{"text": "Late", "tags": ["a"]}', ["Late"]),
        ("a.json", '[{"review": {"text": "Late"}, "user": {"name": "Jo Li"}}]', ["Late"]),
    ],
)
def test_the_text_is_found_in_odd_shapes(workspace, name, content, expected):
    run_import(workspace, content, name)
    assert stored(workspace, "text") == expected


REFUSED = {
    "a PDF": b"%PDF-1.7\n1 0 obj\n",
    "an image": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)),
    "a web page": b"<!DOCTYPE html><title>Log in</title>",
    "a Word": zipped(word="<w/>"),
    "a zip archive": zipped(exports="text"),
    "Was it downloaded in full": xlsx(Data=ROWS)[:900],
    "is not a spreadsheet": zipped(xl="nonsense"),
    "too large to open": xlsx(Data={0: ["text"], 1_048_575: [None] * 16_000 + ["stray"]}),
    "empty": b" \n\n",
    "no rows": b"id,text\n",
    "line 3 is not closed": b'id,text\n1,fine\n2,"stray\n3,swallowed\n4,"another"\n',
    "No column looks like": b"id,rating\n1,5\n",
    "not valid JSON": b'[{"text": "cut of',
    "nested more than 20": b'[{"a":' * 100_000,
    "Line 2 has over": b"text\n" + b"x" * 10_000_001,
    "more than 2,000 columns": b"text," * 3000 + b"\n" + b"x," * 3000,
    "Line 20002 cannot be read": b"text\n" + "très bien\n".encode() * 20_000 + b"d\xe9\xe7u\n",
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_file_that_cannot_be_read_says_why_and_stores_nothing(workspace, message):
    job = run_import(workspace, REFUSED[message])
    assert message in job.error
    assert (job.state, stored(workspace, "id")) == ("failed", [])


def test_a_spreadsheet_that_unpacks_too_far_is_refused(workspace, monkeypatch):
    monkeypatch.setattr(formats, "UNPACKED_BYTES", 1000)
    assert "unpacks to over" in run_import(workspace, xlsx(Data=ROWS)).error


def test_other_sheets_are_named_and_can_be_chosen(workspace):
    book = xlsx(Short=[["text"], ["brief"]], Long=ROWS)
    assert "not: Short" in run_import(workspace, book).notes[0]
    run_import(workspace, book, sheet="Short")
    assert stored(workspace, "text")[-1] == "brief"


@pytest.mark.parametrize(
    "value",
    [
        "2026-02-05T17:24:00Z",
        "2026-02-05 18:24:00 +0100",
        "2026/2/5 17:24",
        "2026/02/05 10:54:00 PM GMT+5:30",
        "05.02.2026, 17:24",
        "5/2/26 5:24 pm",
        "5 February 2026 at 17:24",
        "Feb 5th, 2026 12:24 PM EST",
        "Thu, 05 Feb 2026 17:24:00 GMT",
        "Thu Feb 05 2026 09:24:00 GMT-0800 (Pacific Standard Time)",
        "1770312240",
        "1770312240000",
        "46058.725",
    ],
)
def test_date_spellings(value):
    assert dates.parse(value, dates.DAY, UTC) == datetime(2026, 2, 5, 17, 24, tzinfo=UTC)


@pytest.mark.parametrize(
    "value", ["5", "March", "5 Feb", "31/02/2026", "2026-02-05 10:00 IST", "soon"]
)
def test_an_incomplete_or_unclear_date_is_not_made_up(value):
    with pytest.raises(ValueError, match=r"date|zone"):
        dates.parse(value, dates.DAY, UTC)


def test_dates_without_a_zone_are_in_the_chosen_one(workspace):
    run_import(
        workspace, "date,text\n2026-07-01 12:00,a\n2026-07-01 12:00Z,b\n", time_zone="Europe/Berlin"
    )
    assert [moment.hour for moment in stored(workspace, "submitted_at")] == [10, 12]


def test_rating_spellings():
    spellings = ["4", "4,0", "4/5", "4 out of 5", "4 stars", "★★★★☆", "4 - Good", "４", "4e0"]
    assert {values.rating(spelling) for spelling in spellings} == {4}


CELL = st.text(
    st.characters(codec="utf-8", exclude_characters="\0\ufeff") | st.sampled_from('",;\t|\r\n')
)


@given(
    st.lists(st.tuples(CELL, CELL), min_size=1, max_size=8),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8-sig", "utf-16"]),
    st.sampled_from([[], [["Report for March"], []]]),
)
def test_generated_tables_are_read_back_cell_for_cell(tmp_path, cells, separator, encoding, title):
    rows = [[f"r{number}", *pair] for number, pair in enumerate(cells)]
    content = delimited(
        [*title, ["id", "text", "other"], *rows], delimiter=separator, quoting=csv.QUOTE_ALL
    )
    (tmp_path / "file").write_bytes(content.encode(encoding))
    assert [
        [*row.cells.values()] for row in formats.open_table(tmp_path / "file", "a.csv").rows()
    ] == rows


@given(
    st.binary(max_size=200) | st.text('ab1,;"\n\t{}[]: \\', max_size=60).map(str.encode),
    st.sampled_from(["a.csv", "a.txt", "a.json", "a.jsonl"]),
)
def test_no_file_is_an_unexpected_error(workspace, content, name):
    assert "unexpected" not in run_import(workspace, content, name).error
