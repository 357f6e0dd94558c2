import csv
import io
import json
import zipfile
from datetime import UTC, datetime
from itertools import count

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.helpers import FIVE, LONG, add, make_workspace, run_import, store, stored

URL = "/api/v1/export/"
FIELDS = [
    "external_id",
    "text",
    "source",
    "category",
    "rating",
    "language",
    "submitted_at",
    "metadata",
]
TEXT = st.text(
    st.characters(codec="utf-8", exclude_characters="\0") | st.sampled_from("='+-@\t\r\n\",; _x"),
    max_size=12,
)
LABEL = TEXT.map(str.strip)
MOMENTS = st.datetimes(datetime(1900, 1, 1), datetime(2100, 1, 1), timezones=st.just(UTC))  # noqa: DTZ001
RECORD = st.fixed_dictionaries(
    {"text": TEXT.filter(str.strip) | st.sampled_from(["good", "NA", "_x000D_", "<r>a</r>"])},
    optional={
        "external_id": LABEL,
        "source": LABEL,
        "category": LABEL,
        "language": LABEL,
        "rating": st.integers(-500, 500).map(lambda n: n / 100),
        "submitted_at": MOMENTS,
        "metadata": st.dictionaries(
            TEXT | st.sampled_from(["email", "text", "question", "metadata.x"]),
            TEXT | st.none() | st.integers() | st.lists(TEXT, max_size=2),
            max_size=3,
        ),
    },
)
names = (f"w{number}" for number in count())


@pytest.mark.parametrize("format", ["csv", "jsonl", "xlsx"])
@settings(max_examples=80)
@given(st.lists(RECORD, min_size=1, max_size=5))
def test_an_export_imports_back_to_the_same_records(api_as, format, records):
    origin, copy = make_workspace(next(names)), make_workspace(next(names))
    store(origin, *records)
    before = stored(origin, *FIELDS)
    content = api_as(of=origin).get(URL, {"format": format}).getvalue()
    assert run_import(copy, content, f"export.{format}").created == len(before)
    assert stored(copy, *FIELDS) == before
    for workspace in [origin, copy]:
        assert run_import(workspace, content, f"export.{format}").unchanged == len(before)


def test_no_cell_runs_as_a_formula(api, workspace):
    for start in ["=", "+", "-", "@", "\t=", " ="]:
        formula = f"{start}SUM(1,2)"
        store(workspace, {"text": formula, "category": formula, "metadata": {formula: formula}})
    content = api.get(URL).getvalue().decode("utf-8-sig")
    cells = [cell for row in csv.reader(io.StringIO(content)) for cell in row]
    assert sum("SUM" in cell for cell in cells) >= 18
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in cells)
    book = zipfile.ZipFile(io.BytesIO(api.get(URL, {"format": "xlsx"}).getvalue()))
    sheet = book.read("xl/worksheets/sheet1.xml")
    assert b"=SUM" in sheet
    assert b"<f>" not in sheet


def test_all_matches_are_exported_from_the_api_and_the_page(api, workspace, five, log_in):
    add(
        workspace,
        *({"text": f"The parcel was {n} days late", "source": "web"} for n in range(1200)),
    )
    query = {"q": "late parcel", "source": "web", "format": "jsonl"}
    lines = api.get(URL, query).getvalue().splitlines()
    assert len(lines) == api.get("/api/v1/search/?q=late+parcel&source=web").json()["count"] == 1200
    assert json.loads(lines[0])["similarity"] > 0.5
    page = log_in("viewer").get("/w/shop/export/", query | {"offset": 20})
    assert page.getvalue().splitlines() == lines


def test_a_text_that_excel_would_cut_is_refused(api, workspace):
    store(workspace, "word " * 7000)
    assert "too long for Excel" in api.get(URL, {"format": "xlsx"}).json()["format"][0]


def test_vectors_come_with_their_models_identity(api, workspace, five, stock_model):
    [long] = add(workspace, LONG)
    file = np.load(io.BytesIO(api.get(URL, {"format": "npz"}).getvalue()))
    model = json.loads(file["model"].item())
    assert (model["name"], len(model["revision"])) == ("sentence-transformers/all-MiniLM-L6-v2", 40)
    assert set(file["ids"]) == {record.pk for record in [*five, long]}
    passages = [*FIVE, LONG[file["starts"][-1] : file["ends"][-1]]]
    cosines = (file["vectors"][[0, 1, 2, 3, 4, -1]] * stock_model.encode(passages)).sum(axis=1)
    assert cosines.min() > 0.999
