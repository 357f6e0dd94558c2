"""With the real Whisper, OCR and picture models. The speech is eSpeak's."""

import json
import os

import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from PIL import Image, ImageDraw, ImageFont

from feedback.attachments import attachment_files
from media import tasks
from search.encoders import catalogue, hub
from tests import files
from tests.helpers import embed, listed, store, work


def attach(workspace, *contents):
    records = store(workspace, *(f"Ticket {n}" for n in range(len(contents))))
    return [
        attachment_files.attach(r, "file", content)
        for r, content in zip(records, contents, strict=True)
    ]


def read(attachments=()):
    work(tasks.sweep, only=[tasks.read_attachments])
    embed()
    for attachment in attachments:
        attachment.refresh_from_db()


def like(api, content):
    query = {"file": SimpleUploadedFile("query.jpg", content)}
    return api.post("/api/v1/pictures/search/", query, "multipart").json()


def test_voice_notes_in_every_format(workspace, five, api):
    said = {
        "the food was not warm": files.encoded(
            files.speech("My dinner was cold when it arrived."), "mp3", "libmp3lame"
        ),
        "cannot sign in": files.encoded(
            files.speech("I forgot my password, and I can not log in."), "ipod", "aac", comment="x"
        ),
        "wants a refund": files.encoded(
            files.speech("Please give me my money back."), "ogg", "libopus"
        ),
        "damaged window": files.wav(
            files.speech("Good morning."), 70, files.speech("The glass of the window is broken.")
        ),
    }
    noise = np.random.default_rng(0).normal(0, 500, 5 * files.RATE)
    *notes, silent, hiss, broken = attached = attach(
        workspace, *said.values(), files.wav(5), files.wav(noise), b"OggS and no more"
    )
    embed()
    assert api.get("/api/v1/status/").json()["pending"] == len(attached)
    read(attached)
    assert api.get("/api/v1/status/").json()["pending"] == 0
    hits = [listed(api, "search/", q=query, min_similarity=0)[0] for query in said]
    assert [hit["attachment"] for hit in hits] == [note.pk for note in notes], [
        n.text for n in notes
    ]
    assert hits[-1]["second"] == pytest.approx(71, abs=2)
    assert [(each.state, each.text) for each in [silent, hiss]] == [("done", "")] * 2
    assert (broken.state, "damaged" in broken.error) == ("failed", True)


def test_screenshots_are_read_and_pictures_found_through_a_change_of_model(
    workspace, five, admin_api, settings, log_in
):
    api, shot = (
        admin_api,
        files.screenshot("Your card was declined by the bank.\nError code: PAY-40217"),
    )
    screenshot, russian, mixed, *photos = attached = attach(
        workspace, shot, in_russian(""), in_russian("Order 77310"), *map(files.picture, range(4))
    )
    read(attached)
    assert [each.text for each in [russian, mixed]] == ["", "Order 77310"]
    client = log_in("admin")
    for each in attached:
        page = client.get(reverse("record", args=[workspace.slug, each.feedback_id])).text
        assert (each.state, "could not be read" in page) == ("done", each in [russian, mixed])
        assert ("No text was found" in page) == (each in photos)
    for query in ["pay-40217", "payment refused"]:
        assert listed(api, "search/", q=query)[0]["attachment"] == screenshot.pk, screenshot.text
    copy = files.saved(
        files.shapes(2).crop((15, 10, 305, 230)).resize((200, 150)), "jpeg", quality=50
    )
    assert like(api, copy)["results"][0]["attachment"]["id"] == photos[2].pk
    similar = [
        hit["attachment"]["id"] for hit in listed(api, "pictures/search/", like=photos[0].pk)
    ]
    assert similar
    assert not {screenshot.pk, photos[0].pk} & set(similar)
    assert "only from other pictures" in api.get("/api/v1/pictures/search/", {"q": "circles"}).text

    [first] = listed(api, "picture-models/")
    second = api.post(
        "/api/v1/picture-models/", {"model": tiny_clip(settings.MODEL_FOLDERS / "clip")}
    ).json()
    assert api.post(f"/api/v1/picture-models/{second['id']}/activate/").status_code == 409
    read()
    assert api.post(f"/api/v1/picture-models/{second['id']}/activate/").json()["active"]
    assert len(listed(api, "pictures/search/", q="circles", min_similarity=-1)) == len(attached)
    api.post(f"/api/v1/picture-models/{first['id']}/activate/")
    assert like(api, copy)["model"] == first["model"]


def in_russian(first_line):
    """Returns a screenshot with lines in Cyrillic below the one given."""
    try:
        font = ImageFont.truetype("DejaVuSans.ttf", 26)
    except OSError:
        assert not os.environ.get("CI"), "The DejaVu fonts are missing."
        pytest.skip("The DejaVu fonts are missing.")
    image = Image.new("RGB", (720, 400), "white")
    text = f"{first_line}\nОплата не прошла, попробуйте позже\nЗаказ отменён"
    ImageDraw.Draw(image).text((40, 100), text, "#222", font, spacing=24)
    return files.saved(image)


def tiny_clip(folder):
    """Its weights are noise, so this tests the loading of a folder and nothing of quality."""
    import transformers

    small = {
        "hidden_size": 32,
        "intermediate_size": 32,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
    }
    config = transformers.CLIPConfig(
        text_config=small,
        vision_config=small | {"image_size": 32, "patch_size": 8},
        projection_dim=16,
    )
    transformers.CLIPModel(config).save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(hub.snapshot(catalogue.STANDARD)).save_pretrained(
        folder
    )
    (folder / "preprocessor_config.json").write_text(
        json.dumps({"image_mean": [0.5] * 3, "image_std": [0.5] * 3})
    )
    return folder.name
