"""What a preview, or an import by an earlier release, decides for the next file."""

from dataclasses import asdict

from feedback.importing import importer, planner, uploads
from feedback.importing.plan import Choices
from feedback.importing.preview import PreviewForm
from tests.feedback.samples import LATE, WET, notes, xlsx
from tests.helpers import run_import, stored


def upload(workspace, content, **choices):
    data = content.encode() if isinstance(content, str) else content
    return uploads.receive(workspace, "a.csv", [data], Choices(**choices))


def shown(job):
    return {f.name: f.value() for f in PreviewForm(planner.draft(job), Choices(**job.choices))}


def submit(job, **changes):
    form = PreviewForm(planner.draft(job), Choices(**job.choices), shown(job) | changes)
    assert form.is_valid(), form.errors
    job.choices, job.was_previewed = asdict(form.choices()), True
    job.save()
    job.refresh_from_db()
    return job


def confirm(job, **changes):
    importer.start(submit(job, **changes))
    importer.run(job)
    assert job.state == "done", job.error
    return job


def test_another_encoding_keeps_the_column_choices(workspace):
    job = upload(workspace, "text,Équipe\nDéçu,Nord\n".encode("cp1252"), encoding="cp1251")
    confirm(submit(job, role1="category", encoding="cp1252"))
    assert stored(workspace, "text", "category") == [("Déçu", "Nord")]


def test_another_sheet_keeps_them_if_its_columns_are_the_same(workspace):
    sheets = {"A": [["text", "team"], ["a", "b"]], "B": [["team", "text"], ["c", "d"]]}
    job = upload(workspace, xlsx(**sheets, C=[["text", "shop"], ["e", "f"]]))
    assert shown(submit(job, role1="category", sheet="B"))["role0"] == "category"
    assert shown(submit(job, sheet="C"))["role1"] == "metadata"


def test_what_was_confirmed_lasts_until_it_is_changed(workspace):
    row = "text,team\n{},North\n"
    confirm(upload(workspace, row.format("a")), source="Shop", role1="category")
    run_import(workspace, row.format("b"), source="Once")
    run_import(workspace, row.format("c"))
    job = upload(workspace, row.format("d"))
    assert shown(job)["source"] == "Shop"
    confirm(job)
    job = submit(upload(workspace, row.format("e")), source="")
    assert shown(job)["source"] == ""
    confirm(job)
    run_import(workspace, row.format("f"))
    assert stored(workspace, "source") == ["Shop", "Once", "Shop", "Shop", "", ""]
    assert set(stored(workspace, "category")) == {"North"}


def test_a_remembered_source_does_not_let_row_numbers_overwrite(workspace):
    confirm(upload(workspace, "id,text\n1,a\n2,b\n"), source="Shop")
    assert confirm(upload(workspace, "id,text\n1,c\n2,d\n")).created == 2
    assert run_import(workspace, "id,text\n1,a\n2,b\n").unchanged == 2


def test_one_rounded_file_does_not_cost_the_next_its_ids(workspace):
    assert "rounded" in notes(confirm(upload(workspace, "id,text\n7.9E+17,a\n")))
    run_import(workspace, "id,text\n791557012345678123,b\n")
    assert stored(workspace, "external_id") == ["", "791557012345678123"]


def as_release_0_2_0(job):
    """Leaves only what that release stored."""
    job.plan = {
        key: job.plan[key] for key in ["roles", "source", "date_order", "time_zone", "scope"]
    }
    job.choices = job.memory = dict.fromkeys(["date_order", "time_zone", "source"], "")
    texts = [pair for pair in job.plan["roles"] if pair[1] in ("text", "title")]
    job.memory = job.memory | {"roles": texts}
    job.save()


def test_a_newly_known_id_does_not_double_what_0_2_0_imported(workspace):
    content = f"Summary,Issue key,Description\nSlow,HD-1,{LATE}\n"
    as_release_0_2_0(run_import(workspace, content, roles=[("Issue key", "metadata")]))
    for _ in range(2):
        job = run_import(workspace, content)
        assert (job.unchanged, "as in an earlier import" in notes(job)) == (1, True)


def test_a_new_layout_keeps_the_source_and_text_that_0_2_0_used(workspace):
    content = f"id,subject,description,description_text,source\n7,Slow,{LATE},{LATE},1\n"
    roles = [("description", "text"), ("subject", "title"), ("source", "source")]
    as_release_0_2_0(run_import(workspace, content, roles=roles))
    assert run_import(workspace, content).created == 0


def test_an_agents_text_that_0_2_0_guessed_is_not_chosen_again(workspace):
    content = f"Summary,Issue key,Description,Comment\nSlow,HD-1,{LATE},{WET}\n"
    roles = [("Issue key", "metadata"), ("Comment", "text")]
    as_release_0_2_0(run_import(workspace, content, roles=roles))
    run_import(workspace, content)
    assert stored(workspace, "external_id", "text")[-1] == ("HD-1", f"Slow\n{LATE}")
