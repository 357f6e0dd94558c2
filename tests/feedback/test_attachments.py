"""What holds without the media extra."""

import io
from zipfile import ZipFile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from feedback.attachments import attachment_files, sanitizer, texts
from feedback.importing.readers.table import FileProblem
from feedback.models import Attachment
from tests import files
from tests.helpers import embed, listed


@pytest.fixture(autouse=True)
def _no_extra(settings):
    settings.READS_ATTACHMENTS = False


def upload(api, path, content, name="file.png"):
    return api.post(f"/api/v1/{path}", {"file": SimpleUploadedFile(name, content)}, "multipart")


def test_a_photo_is_upright_has_no_place_and_goes_with_its_record(
    five, api, log_in, django_capture_on_commit_callbacks
):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSAreaInformation] = b"Zanzibar"
    content = files.saved(files.shapes(), "jpeg", exif=exif) + b"<script>Zanzibar</script>"
    stored = upload(api, f"feedback/{five[0].pk}/attachments/", content, "x.html").json()
    client = log_in("viewer")
    response = client.get(f"/w/shop/attachments/{stored['id']}/")
    served = response.getvalue()
    assert (Image.open(io.BytesIO(served)).size, b"Zanzibar" in served) == ((240, 320), False)
    assert (response["Content-Type"], response["X-Content-Type-Options"]) == (
        "image/jpeg",
        "nosniff",
    )
    assert "sandbox" in response["Content-Security-Policy"]
    assert ".html" not in response["Content-Disposition"]
    assert (
        client.get(f"/w/shop/attachments/{stored['id']}/", headers={"Range": "bytes=2-5"}).content
        == served[2:6]
    )
    assert "<code>media</code> extra" in client.get(five[0].get_absolute_url()).text
    assert api.get("/api/v1/status/").json()["pending"] == 0

    folder = attachment_files.path_of(key := Attachment.objects.get().key).parent
    assert len(list(folder.glob(f"{key}*"))) == 2
    with django_capture_on_commit_callbacks(execute=True):
        api.delete(f"/api/v1/feedback/{five[0].pk}/")
    assert not list(folder.glob(f"{key}*"))


@pytest.mark.parametrize(("container", "codec"), [("ipod", "aac"), ("mp3", "libmp3lame")])
def test_a_recording_loses_its_tags(container, codec):
    content = files.encoded(files.speech("hello"), container, codec, comment="Zanzibar")
    assert (b"Zanzibar" in content, b"Zanzibar" in sanitizer.clean(content).content) == (
        True,
        False,
    )


def test_each_file_of_a_zip_or_folder_is_a_record_once_and_a_bad_one_fails_alone(
    encoder, workspace, api, tmp_path
):
    contents = {
        "a/one.png": files.picture(1),
        "../two.wav": files.wav(1),
        "__MACOSX/._one.png": b"litter",
        "cut.png": files.picture(2)[:-600],
        "drawing.png": b"<svg onload='alert(1)'/>",
        "huge.png": files.saved(Image.new("1", (9000, 9000))),
    }
    with ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in contents.items():
            archive.writestr(name, content)
    results = upload(api, "attachments/", buffer.getvalue(), "all.zip").json()["results"]
    reasons = ["", "", "damaged", "not a JPEG", "million pixels"]
    assert all(
        reason in r["error"] and r["created"] != bool(reason)
        for reason, r in zip(reasons, results, strict=True)
    )

    (tmp_path / "all.zip").write_bytes(buffer.getvalue())
    (tmp_path / "three.png").write_bytes(files.picture(3))
    with pytest.raises(CommandError, match="damaged"):
        call_command("import_attachments", tmp_path, workspace="shop", verbosity=0)
    embed()
    assert (
        api.get("/api/v1/status/").json().items()
        >= {"total": 3, "embedded": 3, "failed": 0}.items()
    )
    alone = results[0]["attachment"]
    assert listed(api, f"feedback/{alone['feedback']}/similar/") == []
    api.delete(f"/api/v1/attachments/{alone['id']}/")
    assert workspace.feedback.count() == 2


def test_a_corrected_text_is_searchable_beside_the_records_own(five, api):
    attachment = attachment_files.attach(five[3], "note.wav", files.wav(1))
    said = "Hello there.\n\nThe soup arived cold. Code X-4471."
    texts.store(attachment, text=said, moments=[[0, 0], [14, 31.5]])
    api.patch(
        f"/api/v1/attachments/{attachment.pk}/",
        {"text": "Well, " + said.replace("arived", "arrived")},
    )
    api.patch(f"/api/v1/feedback/{five[3].pk}/", {"text": "Lovely, helpful staff"})
    embed()
    passages = {"my soup was not hot": "The soup arrived cold.", "x-4471": "Code X-4471."}
    for query, passage in passages.items():
        hit = listed(api, "search/", q=query)[0]
        assert (hit["text"], hit["passage"]) == ("Lovely, helpful staff", passage)
        assert (hit["attachment"], hit["second"]) == (attachment.pk, 31.5)
    assert listed(api, "search/", q="friendly employees", min_similarity=0)[0]["attachment"] is None
    api.delete(f"/api/v1/attachments/{attachment.pk}/")
    embed()
    assert listed(api, "search/", q="x-4471", mode="keyword") == []


@given(
    st.sampled_from(
        [b"\0\0\0\x10ftypM4A ", b"ID3", files.picture()[:60], b"GIF89a", b"\xff\xd8\xff"]
    ),
    st.binary(),
)
def test_any_bytes_are_taken_or_refused_with_a_reason(start, rest):
    try:
        outcome = sanitizer.clean(start + rest).content_type
    except FileProblem as problem:
        outcome = str(problem)
    assert outcome.startswith(("audio/", "image/", "The picture", "This is not"))


def test_saving_an_unchanged_text_leaves_it_to_be_read_and_it_can_be_read_again(five, api, log_in):
    attachment, client = (
        attachment_files.attach(five[0], "a.png", files.picture()),
        log_in("editor"),
    )
    url, form = f"/w/shop/attachments/{attachment.pk}/edit/", {"seen": attachment.text_digest}
    client.post(url, form | {"text": ""})
    assert texts.store(attachment, only_in=["waiting"], state="done", text="Error 42")

    client.post(url, form | {"text": ""})
    assert "has changed meanwhile" in client.post(url, form | {"text": "Mine"}).text
    assert Attachment.objects.get().text == "Error 42"
    assert api.post(f"/api/v1/attachments/{attachment.pk}/read/").json()["state"] == "waiting"


def test_deleting_a_records_only_content_says_so_and_it_stays_deleted(workspace, api, log_in):
    upload(api, "attachments/", files.picture())
    client, url = log_in("editor"), f"/w/shop/attachments/{Attachment.objects.get().pk}/edit/"
    for unconfirmed in [{}, {"confirmed": "attachment"}]:
        assert "and its record?" in client.post(url, {"remove": ""} | unconfirmed).text
    assert workspace.feedback.get().submitted_at
    client.post(url, {"remove": "", "confirmed": "record"})
    [outcome] = upload(api, "attachments/", files.picture()).json()["results"]
    assert (outcome["error"], workspace.feedback.count()) == (attachment_files.DELETED_BEFORE, 0)


def test_a_file_that_is_attached_by_a_double_click_is_attached_once(five, log_in):
    client = log_in("editor")
    for _ in range(2):
        form = {"files": SimpleUploadedFile("a.png", files.picture()), "csrfmiddlewaretoken": "x"}
        client.post(f"/w/shop/feedback/{five[0].pk}/attach/", form)
    assert five[0].attachments.count() == 1
