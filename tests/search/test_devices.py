"""A GPU that fails, and kernels that a model asks for.

torch's "meta" device stands in for a GPU that fails in use: it takes a model, but gives no results.
"""

import json
import shutil
from contextlib import contextmanager
from dataclasses import asdict

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file

from jobs import processes
from media.readers import pictures, speech
from search.encoders import devices, hub, stock, torch_runtime
from tests import checkpoints, files
from tests.helpers import FIVE, load
from training.trainer import __main__ as trainer
from training.trainer import launcher
from training.trainer.config import Group, TrainingConfig

pytestmark = pytest.mark.slow

# No machine has this device, so moving a model there fails as it does with a broken driver.
ABSENT = "cuda:99"


@pytest.fixture(params=[ABSENT, "meta"])
def failing_gpu(request, monkeypatch, caplog):
    monkeypatch.setattr(devices, "preferred", lambda: request.param)
    yield
    assert "so the CPU will" in str([record.message for record in caplog.get_records("call")])


def tiny_whisper(folder):
    source = hub.snapshot("openai/whisper-base")
    config = transformers.WhisperConfig.from_pretrained(source)
    config.update({"d_model": 16, "encoder_layers": 1, "decoder_layers": 1})
    transformers.WhisperForConditionalGeneration(config).save_pretrained(folder)
    for file in source.iterdir():
        if file.name not in ["config.json", "model.safetensors"]:
            shutil.copyfile(file, folder / file.name)
    change_json(folder / "generation_config.json", max_length=8)
    return folder


def change_json(path, **values):
    path.write_text(json.dumps(json.loads(path.read_bytes()) | values), "utf-8")


def test_embedding_falls_back_to_the_fast_cpu_runtime(encoder, failing_gpu):
    fallen = load(encoder.spec)
    assert fallen.runtime.label.startswith("OpenVINO")
    assert fallen.query(FIVE[0]) @ encoder.query(FIVE[0]) > 0.999


def test_a_gpu_that_runs_out_of_memory_later_loses_no_text(encoder, monkeypatch):
    def out_of_memory(self, batch):
        raise torch.OutOfMemoryError("CUDA out of memory.")

    monkeypatch.setattr(devices, "preferred", lambda: "cpu:0")  # Taken for a GPU that works.
    working, texts = load(encoder.spec), FIVE * 4
    assert working.runtime.label == "torch on cpu:0"
    monkeypatch.setattr(torch_runtime.TorchRuntime, "run_one", out_of_memory)
    assert (working.short_queries(texts) * encoder.short_queries(texts)).sum(axis=1).min() > 0.999
    assert working.runtime.label.startswith("OpenVINO")


def test_pictures_fall_back(failing_gpu, tmp_path):
    folder, path = hub.snapshot("facebook/dinov2-small"), tmp_path / "picture.png"
    path.write_bytes(files.picture())
    assert np.linalg.norm(pictures.ImageEncoder(folder).picture(path)) == pytest.approx(1)


def test_speech_falls_back(failing_gpu, tmp_path):
    beeps = 9000 * np.sin(np.arange(32_000) / 9) * (np.arange(32_000) // 8000 % 2)
    transcriber = speech.Transcriber(tiny_whisper(tmp_path))
    transcriber.transcribe(beeps.astype(np.int16))
    assert transcriber._runner.model.device.type == "cpu"


def test_training_starts_again_in_a_process_that_cannot_see_the_gpu(tmp_path, monkeypatch):
    started = []

    @contextmanager
    def in_this_process(module, folder, variables):
        started.append(variables)
        messages = []
        monkeypatch.setattr(devices, "preferred", lambda: devices.CPU if variables else ABSENT)
        monkeypatch.setattr(processes, "report", lambda **message: messages.append(message))
        trainer.train(folder)
        yield messages

    monkeypatch.setattr(processes, "started", in_this_process)
    base, groups = checkpoints.bert(tmp_path / "base"), [Group(text, [text]) for text in FIVE]
    config = TrainingConfig("judgments", str(base), "mean", 128, "", "", 0, 4, 0, groups, [])
    (tmp_path / "training.json").write_text(json.dumps(asdict(config)), "utf-8")
    assert [len(losses) for losses in launcher.losses(tmp_path)] == [0, 1, 2, 3, 4]
    assert started == [{}, launcher.WITHOUT_GPU]
    before, after = (load_file(each / "model.safetensors") for each in [base, tmp_path / "model"])
    assert any(not torch.equal(before[name], after[name]) for name in before)


def test_a_failure_on_the_cpu_is_not_hidden(failing_gpu):
    runner = devices.CpuFallback(lambda device: torch.nn.Linear(2, 2, device=device))
    with pytest.raises(RuntimeError, match="shapes"):
        runner.run(lambda model: model(torch.ones(1, 3)))


@pytest.mark.parametrize("kernel", ["kernels-community/flash-attn2", "flash_attention_2"])
def test_a_kernel_that_a_config_names_is_ignored(tmp_path, kernel):
    folder = checkpoints.bert(tmp_path)
    expected = stock.load(folder).encode(FIVE)
    keys = ["attn_implementation", "_attn_implementation", "experts_implementation"]
    change_json(folder / "config.json", **dict.fromkeys(keys, kernel))
    assert np.array_equal(stock.load(folder).encode(FIVE), expected)


def test_transformers_has_no_means_of_fetching_a_kernel():
    assert not transformers.utils.is_kernels_available()
