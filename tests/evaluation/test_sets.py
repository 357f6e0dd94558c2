import io

import pytest
import xlsxwriter
from django.core.files.uploadedfile import SimpleUploadedFile

from evaluation import cases, marks, set_files
from evaluation.models import EvaluationSet
from feedback import erasure
from feedback.importing.readers.table import FileProblem
from tests.helpers import FIVE, add, make_workspace, store


@pytest.fixture
def tickets(workspace):
    return store(workspace, *({"text": t, "external_id": f"T-{n}"} for n, t in enumerate(FIVE)))


def read(workspace, content, name="set.csv"):
    data = content.encode() if isinstance(content, str) else content
    found, _ = cases.select(set_files.read(workspace, name, [data]), [])
    return {case.text: case.relevant.ids.tolist() for case in found}


def spreadsheet(rows):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'query,expected_ids\nslow,"T-0, T-1"\nmoon,\n'),
        ("a.csv", "id;Query;Expected IDs\r\n1;slow;T-0|T-1\r\n;;\r\n2;moon;\r\n".encode("utf-16")),
        ("a.csv", "```csv\nquery,expected_ids\nslow,T-0 T-1\nmoon,\n```\n"),
        ("a.tsv", "q\texternal_id\nslow\tT-0\nmoon\nslow \tT-1\n"),
        ("a.jsonl", '{"query": "slow", "ids": ["T-0", "T-1"]}\n{"query": "moon", "ids": []}\n'),
        ("a.xlsx", spreadsheet([["query", "expected"], ["slow", "T-0 T-1"], ["moon"]])),
    ],
)
def test_a_file_as_people_save_it(workspace, tickets, name, content):
    assert read(workspace, content, name) == {"slow": [tickets[0].pk, tickets[1].pk], "moon": []}


def test_numbers_that_could_be_either_kind_of_id_are_not_guessed(workspace, tickets):
    own = tickets[0].pk
    assert read(workspace, spreadsheet([["query", "ids"], ["slow", own]]), "a.xlsx") == {
        "slow": [own]
    }
    [other] = store(workspace, {"text": "x", "external_id": str(own)})
    with pytest.raises(FileProblem, match="record_ids or external_ids"):
        read(workspace, f"query,expected_ids\nslow,{own}\n")
    assert read(workspace, f"query,record_ids\nslow,{own}\n") == {"slow": [own]}
    assert read(workspace, f"query,external_ids\nslow,{own}\n") == {"slow": [other.pk]}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("query,ids\nslow,T-0\nlate,T-9\n", "Line 3: No record has the ID 'T-9'"),
        ("query,ids\na,X-1\nb,X-2\n", "'X-1'. Line 3: No record has the ID 'X-2'. None of"),
        ("query,ids\nslow,THEIRS\n", "No record has"),
        ("query,ids\nslow,T-1\n", "Several records"),
        ("query,ids\nslow,T-0\n,T-0\n", "Line 3: A search must have"),
        ("text,rating\nslow,1\n", "two columns"),
        ("query,ids\n", "no "),
        ("%PDF-1.4", "a PDF"),
        ("query,ids\n" + "".join(f"q{n},T-0\n" for n in range(5001)), "5,000 searches"),
    ],
    ids=range(9),
)
def test_a_bad_file_is_refused_whole(workspace, tickets, admin_api, content, words):
    store(make_workspace("other"), {"text": "x", "external_id": "THEIRS"})
    store(workspace, {"text": "x", "external_id": "T-1", "source": "mail"})
    file = SimpleUploadedFile("set.csv", content.encode())
    response = admin_api.post("/api/v1/evaluation-sets/", {"file": file}, format="multipart")
    assert (response.status_code, words in response.json()["file"][0]) == (400, True), response.text
    assert not EvaluationSet.objects.exists()


def test_a_search_whose_records_were_deleted_is_not_taken_to_expect_nothing(workspace, tickets):
    uploaded = set_files.read(workspace, "a.csv", [b"query,ids\nslow,T-0\nmoon,\n"])
    tickets[0].delete()
    assert [case.text for case in cases.select(uploaded, [])[0]] == ["moon"]


def test_marks_are_set_changed_and_taken_back(workspace, five, api, api_as):
    def mark(record, relevant, client=api):
        body = {"q": "slow  delivery", "relevant": relevant}
        return client.post(f"/api/v1/feedback/{record.pk}/mark/", body).status_code

    for record, relevant in [(0, False), (0, True), (1, False), (2, True), (2, None)]:
        assert mark(five[record], relevant) == 200
    [case], _ = cases.select(workspace.evaluation_sets.get(), [])
    assert (case.text, case.relevant.ids, case.wrong.ids) == (
        "slow delivery",
        five[0].pk,
        five[1].pk,
    )
    assert mark(five[0], True, api_as("viewer")) == 403
    assert mark(five[0], True, api_as("admin", make_workspace("other"))) == 404


def test_categories_need_no_labelling_and_a_record_is_not_its_own_answer(workspace):
    sizes = {"Late_delivery": 5, "Billing": 6, "Rare": 4, "": 9}
    add(
        workspace,
        *({"text": f"{c} {n // 2}", "category": c} for c in sizes for n in range(sizes[c])),
    )
    names, examples = (
        cases.select(EvaluationSet.of_kind(workspace, k), [])[0] for k in list(cases.Kind)[:2]
    )
    assert [(case.text, len(case.relevant)) for case in names] == [
        ("billing", 6),
        ("late delivery", 5),
    ]
    assert [len(case.relevant) for case in examples] == [3, 3, 4, 4, 4, 4]
    assert not any(case.example in case.relevant for case in examples)


def test_deleting_the_marks_says_whose_they_are_and_is_confirmed(workspace, five, log_in):
    marks.mark(five[0], "late", True)
    marks.mark(five[1], "billing", True)
    client, url = log_in("admin"), f"/w/shop/sets/{workspace.evaluation_sets.get().pk}/delete/"
    assert "everyone's marks in this workspace: 2 marks" in client.post(url).text
    erasure.erase(workspace, [five[0].pk])
    assert [query.text for query in workspace.evaluation_sets.get().queries.all()] == ["billing"]
    client.post(url, {"confirmed": "1"})
    assert not workspace.evaluation_sets.exists()
