import pytest

from feedback import languages
from feedback.importing import importer, uploads
from feedback.importing.plan import Choices
from search.encoders import catalogue
from tests.helpers import (
    FIVE,
    add,
    embed,
    run_import,
    search,
    store,
    stored,
    texts,
    work,
)

FOREIGN = {
    "मेरा पार्सल नौ दिन बाद पहुँचा, डिलीवरी बहुत धीमी है": "hi",
    "माझ्या खात्यातून दोनदा पैसे कापले गेले आहेत": "mr",
    "Die App stürzt ab, wenn ich die Einstellungen öffne": "de",
    "La camisa encogió después de un solo lavado": "es",
    "Le personnel était très aimable et serviable": "fr",
}
HINDI, _, GERMAN, SPANISH, _ = FOREIGN

pytestmark = pytest.mark.sqlite


def test_languages_are_detected_or_left_open():
    assert {text: languages.detect(text) for text in FOREIGN} == FOREIGN
    assert languages.detect("I was charged twice for one order") == "en"
    assert {languages.detect(text) for text in ["ok", "E4012", "👍", "12.50"]} == {""}


def test_a_detected_language_follows_the_text_and_a_stated_one_stays(workspace, api):
    detected, stated = store(workspace, GERMAN, {"text": GERMAN, "language": "de-CH"})
    assert stored(workspace, "language") == ["de", "de-CH"]
    for record in [detected, stated]:
        api.patch(f"/api/v1/feedback/{record.pk}/", {"text": SPANISH})
    assert stored(workspace, "language", "detected_language") == [("es", "es"), ("de-CH", "es")]


def test_an_empty_language_column_does_not_make_a_record_look_changed(workspace):
    content = f'id,text,language\nA1,"{GERMAN}",\nA2,"{SPANISH}",pt\n'
    run_import(workspace, content)
    assert run_import(workspace, content).unchanged == 2
    assert stored(workspace, "language") == ["de", "pt"]


def test_a_first_import_in_other_languages_starts_on_the_multilingual_model(workspace, log_in):
    run_import(workspace, "\n".join([*FIVE[3:] * 5, *FOREIGN]), "reviews.txt")
    embed()
    answer = search(workspace, "slow delivery")
    assert (answer.model, texts(answer)[0]) == (catalogue.MULTILINGUAL, HINDI)
    assert "cannot read" not in log_in("admin").get("/w/shop/search/").text


def test_the_first_model_is_chosen_as_soon_as_the_first_import_ends(workspace, monkeypatch):
    def between_batches():
        embed()
        models.append(workspace.deployments.count())

    models = []
    job = uploads.receive(workspace, "a.txt", ["\n".join(FIVE).encode()], Choices())
    importer.start(job)
    monkeypatch.setattr(importer, "BATCH", 3)
    work(lambda: importer.run(job, between_batches))
    assert (models, workspace.deployments.count()) == ([0, 0], 1)


@pytest.mark.parametrize(("first_model", "count"), [("", 1), (catalogue.STANDARD, 5)])
def test_a_stray_record_or_the_operators_choice_keeps_english(
    workspace, settings, first_model, count
):
    settings.FIRST_MODEL = first_model
    add(workspace, *FIVE, *list(FOREIGN)[:count])
    assert search(workspace, "x").model == catalogue.STANDARD


def test_later_feedback_in_other_languages_is_counted_and_a_move_offered(workspace, five, log_in):
    add(workspace, *FOREIGN, {"text": "बहुत अच्छा", "language": "en"})
    client = log_in("viewer")
    page = client.get("/w/shop/search/").text
    assert "6 records are in a language that this workspace's model cannot read" in page
    assert "models/add/" not in page
    assert (
        "models/add/?model=sentence-transformers%2Fparaphrase"
        in log_in("admin").get("/w/shop/search/").text
    )
