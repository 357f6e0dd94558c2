import json
import shutil

import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

from search.encoders import catalogue, hub, loader
from search.encoders.spec import ModelChanged, ModelError, Settings
from search.registry import encoder_cache, model_versions
from tests import checkpoints
from tests.helpers import E5, FIVE, LONG, deploy, spec_of

pytestmark = [pytest.mark.django_db, pytest.mark.slow, pytest.mark.sqlite]


@pytest.fixture(autouse=True)
def folders(settings, tmp_path):
    settings.MODEL_FOLDERS, settings.MODEL_COPIES = tmp_path / "models", tmp_path / "copies"
    return settings.MODEL_FOLDERS


def expected(folder, pooling, text):
    tokens = transformers.AutoTokenizer.from_pretrained(folder)(text, return_tensors="pt")
    with torch.no_grad():
        output = transformers.AutoModel.from_pretrained(folder)(**tokens)
    states = output.last_hidden_state[0]
    return {"mean": states.mean(0), "cls": states[0], "pooler": output.pooler_output[0]}[pooling]


@pytest.mark.parametrize(
    ("make", "kind", "pooling"),
    [
        (checkpoints.roberta, transformers.RobertaForMaskedLM, "mean"),
        (checkpoints.roberta, transformers.RobertaForSequenceClassification, "cls"),
        (checkpoints.bert, transformers.BertForSequenceClassification, "pooler"),
    ],
)
def test_plain_encoders_give_what_transformers_gives(folders, make, kind, pooling):
    folder = make(folders / "plain", kind)
    version = model_versions.register("plain", Settings(pooling=pooling))
    assert (version.dimension, version.pooling) == (32, pooling)
    short, long = encoder_cache.encoder(version).passages([FIVE[0], LONG])
    wanted = expected(folder, pooling, FIVE[0])
    assert short.lengths[0] == pytest.approx(float(wanted.norm()), rel=0.02)
    assert short.vectors[0] @ (wanted / wanted.norm()).numpy() >= 0.999
    assert long.spans[-1][1] == len(LONG)


def test_a_pooler_that_is_not_in_the_checkpoint_is_refused_only_if_it_would_be_used(folders):
    checkpoints.roberta(folders / "plain", transformers.RobertaForMaskedLM)
    with pytest.raises(ModelError, match="no weights for its pooler"):
        model_versions.register("plain", Settings(pooling="pooler"))
    assert model_versions.register("plain").token_limit == 128


def without_a_layer(folder):
    weights = load_file(folder / "model.safetensors")
    save_file(
        {k: v for k, v in weights.items() if "output.dense" not in k}, folder / "model.safetensors"
    )


def pickled(folder):
    torch.save(load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()


def with_own_model(folder):
    config = json.loads((folder / "config.json").read_text())
    config |= {"model_type": "own", "auto_map": {"AutoConfig": "own.Own", "AutoModel": "own.Own"}}
    (folder / "config.json").write_text(json.dumps(config))


def with_own_module(folder):
    (folder / "modules.json").write_text('[{"idx": 0, "name": "0", "path": "", "type": "own.Own"}]')


def without_a_tokenizer(folder):
    for file in [*folder.glob("tokenizer*"), *folder.glob("vocab*")]:
        file.unlink()


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (without_a_layer, "lack 4 of its weights"),
        (pickled, "safetensors"),
        (with_own_model, "never runs a model's code"),
        (with_own_module, "never runs a model's code"),
        (without_a_tokenizer, "tokenizer"),
        (lambda folder: (folder / "model.safetensors").write_text("half"), "could not be loaded"),
        (lambda folder: (folder / "config.json").unlink(), "not a model's folder"),
    ],
)
def test_a_bad_folder_is_refused_and_leaves_nothing(folders, settings, admin_api, spoil, words):
    folder = checkpoints.bert(folders / "bad")
    (folder / "own.py").write_text(f"open({str(folder / 'ran')!r}, 'w')")
    spoil(folder)
    response = admin_api.post("/api/v1/deployments/", {"model": "bad"})
    assert (response.status_code, words in response.json()["model"][0]) == (400, True), (
        response.text
    )
    assert not (folder / "ran").exists()
    assert not list(settings.MODEL_COPIES.glob("*"))


@pytest.mark.parametrize(("licence", "words"), [("", "no licence"), ("cc-by-nc-4.0", "commercial")])
def test_a_doubtful_licence_must_be_confirmed(folders, admin_api, licence, words):
    checkpoints.bert(folders / "tiny", licence=licence)
    response = admin_api.post("/api/v1/deployments/", {"model": "tiny"})
    assert words in response.json()["accept_licence"][0]
    assert admin_api.get("/api/v1/deployments/").json()["results"] == []
    assert admin_api.get(deploy(admin_api, "tiny", accept_licence=True)).json()["state"] == "ready"


def test_only_the_operator_names_a_folder_elsewhere(tmp_path, admin_api):
    elsewhere = checkpoints.bert(tmp_path / "elsewhere")
    for name in [str(elsewhere), "../elsewhere", str(tmp_path / "absent")]:
        assert "operator" in admin_api.post("/api/v1/deployments/", {"model": name}).text
    assert model_versions.register(str(elsewhere), any_folder=True).dimension == 32


def test_a_folder_that_changes_is_noticed_and_not_mixed_in(folders, settings, admin_api, tmp_path):
    folder = checkpoints.bert(folders / "tiny")
    assert "tiny" in [entry["name"] for entry in admin_api.get("/api/v1/models/").json()["results"]]
    url, version = deploy(admin_api, "tiny"), model_versions.register("tiny")
    before = expected(folder, "mean", FIVE[0])
    assert admin_api.get(url).json()["notice"] == ""

    checkpoints.bert(folder, seed=1)
    assert "has changed" in admin_api.get(url).json()["notice"]
    assert encoder_cache.encoder(version).query(FIVE[0]) @ (before / before.norm()).numpy() >= 0.999
    assert deploy(admin_api, "tiny") != url

    encoder_cache.forget([version])
    shutil.rmtree(settings.MODEL_COPIES)
    settings.MODEL_CACHE = tmp_path / "empty"
    with pytest.raises(ModelChanged):
        encoder_cache.encoder(version)


def test_a_name_keeps_the_revision_that_it_was_first_given(monkeypatch):
    first = model_versions.register("e5-small-v2")
    assert (first.name, first.revision) == (E5, hub.snapshot(E5).name)
    assert model_versions.register(E5, Settings(query_prefix="")).query_prefix == ""
    monkeypatch.setattr(hub, "snapshot", None)
    assert model_versions.register(E5) == model_versions.pinned(E5) == first


@pytest.mark.parametrize("entry", catalogue.LOCAL[:3], ids=lambda entry: entry.title)
def test_the_catalogue_is_true(entry):
    spec, weights = spec_of(entry.name), hub.snapshot(entry.name) / "model.safetensors"
    assert (spec.dimension, spec.token_limit, spec.licence) == (
        entry.dimension,
        entry.token_limit,
        entry.licence,
    )
    assert (spec.query_prefix, spec.passage_prefix) == entry.prefixes
    assert (spec.languages == "en") == (entry.languages == "English")
    assert round(weights.stat().st_size / 1e6) == entry.megabytes


@pytest.mark.parametrize(
    "name", ["", "a b", "a/b/c", "x" * 999, "\0", "\ud800", 7, None, "http://x/y", "azure:a/../b"]
)
def test_a_malformed_name_gets_400(admin_api, name):
    body = json.dumps({"model": name})
    response = admin_api.post("/api/v1/deployments/", body, content_type="application/json")
    assert (response.status_code, list(response.json())) == (400, ["model"])


def test_a_download_shows_its_progress_and_has_a_limit(monkeypatch, tmp_path):
    class Watched(dict):
        def __setitem__(self, name, share):
            shares.append(share)

    shares = []
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(hub, "downloading", Watched())
    monkeypatch.setattr(hub, "FILES", ["*.json"])
    with monkeypatch.context() as patch:
        patch.setattr(hub, "MAX_BYTES", 1000)
        with pytest.raises(ModelError, match="is over"):
            hub.snapshot(E5)
    assert not list(tmp_path.rglob("tokenizer.json"))
    assert (hub.snapshot(E5) / "tokenizer.json").exists()
    assert max(shares) == pytest.approx(1, abs=0.01)


def test_a_candidate_that_cannot_be_run_fails_and_search_goes_on(
    folders, five, admin_api, monkeypatch
):
    checkpoints.bert(folders / "tiny", seed=2)
    monkeypatch.setattr(loader, "AGREEMENT", 2)
    status = admin_api.get(url := deploy(admin_api, "tiny")).json()
    assert (status["state"], "cannot reproduce" in status["error"]) == ("failed", True)
    assert admin_api.post(f"{url}activate/", {"force": True}).status_code == 409
    assert admin_api.get("/api/v1/search/?q=slow+delivery").json()["results"][0]["text"] == FIVE[0]
