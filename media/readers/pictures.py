"""Reads a picture's text, and computes its vector."""

import json
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from core.arrays import Vectors
from search.encoders import devices, stock
from search.encoders.encoder import unit

# A photo's stray marks are often read as a letter or two, with little confidence.
MIN_CONFIDENCE = 0.8
# Beside unread text, a doubtful line is likely to be the same script misread as Latin.
MIN_CONFIDENCE_BESIDE_UNREAD = 0.95
# Widths are in line heights. A narrower box may be an icon or a texture.
MIN_LINE_WIDTH = 3
MIN_UNREAD_WIDTH = 4
# Characters per line height. The model skips unknown letters without losing confidence.
MIN_DENSITY = 0.7
UNREAD_TEXT = (
    "Some text in this picture could not be read, and is not searched. It is unclear, or in a "
    "script such as Devanagari, Cyrillic or Arabic. An editor can type it in."
)


class Line(NamedTuple):
    text: str
    confidence: float
    width: float

    @property
    def is_read(self) -> bool:
        characters = len(self.text.replace(" ", ""))
        return self.confidence >= MIN_CONFIDENCE and characters >= MIN_DENSITY * self.width


class TextReader:
    """OCR for Latin letters, Chinese and Japanese."""

    def __init__(self) -> None:
        from rapidocr import EngineType, RapidOCR

        engines = {f"{step}.engine_type": EngineType.OPENVINO for step in ["Det", "Cls", "Rec"]}
        options = {"Global.log_level": "critical", "Global.use_cls": False}
        self._engine = RapidOCR(params=engines | options)

    def read(self, path: Path) -> tuple[str, bool]:
        """Returns the text that could be read, and whether that seems to be all of it."""
        lines = self._lines(path)
        unread = [line.width for line in lines if not line.is_read and line.width >= MIN_LINE_WIDTH]
        is_complete = sum(unread) < MIN_UNREAD_WIDTH
        least = MIN_CONFIDENCE if is_complete else MIN_CONFIDENCE_BESIDE_UNREAD
        text = "\n".join(line.text for line in lines if line.is_read and line.confidence >= least)
        if sum(map(str.isalnum, text)) <= 2:
            text = ""
        return text, is_complete

    def _lines(self, path: Path) -> list[Line]:
        from PIL import Image

        with Image.open(path) as picture:
            pixels = self._engine.load_img(picture)
        # Step by step, because the engine's own result leaves out the lines that it cannot read.
        _, _, found, crops = self._engine.run_ocr_steps(*self._engine.preprocess_img(pixels))
        if not found.txts:
            return []
        return [
            Line(text.strip(), confidence, crop.shape[1] / crop.shape[0])
            for text, confidence, crop in zip(found.txts, found.scores, crops, strict=True)
        ]


class ImageEncoder:
    """Encodes pictures as a model's pooled features. A CLIP-style model encodes texts too."""

    def __init__(self, folder: Path) -> None:
        from transformers import AutoModel, PreTrainedTokenizerFast

        stock.silence_transformers()

        def load(device: str) -> Any:
            model = AutoModel.from_pretrained(folder, trust_remote_code=False, **stock.LOAD_OPTIONS)
            return model.eval().to(device)

        self._runner = devices.CpuFallback(load)
        self._config = self._runner.model.config
        self.reads_text = hasattr(self._runner.model, "get_text_features")
        if self.reads_text:  # From tokenizer.json, since SigLIP's own class needs sentencepiece.
            self._tokenizer: Any = PreTrainedTokenizerFast.from_pretrained(folder)
        scaling = json.loads((folder / "preprocessor_config.json").read_bytes())
        self._mean = np.float32(scaling["image_mean"])
        self._deviation = np.float32(scaling["image_std"])
        self._side = self._config.vision_config.image_size if self.reads_text else 224

    def picture(self, file: Path | IO[bytes]) -> Vectors:
        """Returns a picture's unit vector. It is not cropped, as the damage may be at an edge."""
        import torch
        from PIL import Image

        with Image.open(file) as opened:
            square = opened.convert("RGB").resize((self._side,) * 2, Image.Resampling.BICUBIC)
        pixels = (np.asarray(square, np.float32) / 255 - self._mean) / self._deviation
        method = "get_image_features" if self.reads_text else "forward"
        return self._vector(method, pixel_values=torch.from_numpy(pixels.transpose(2, 0, 1)[None]))

    def text(self, text: str) -> Vectors:
        length = self._config.text_config.max_position_embeddings
        tokens = self._tokenizer(
            text, padding="max_length", max_length=length, truncation=True, return_tensors="pt"
        )
        return self._vector("get_text_features", input_ids=tokens["input_ids"])

    def _vector(self, method: str, **inputs: Any) -> Vectors:
        import torch

        def infer(model: Any) -> Vectors:
            placed = {name: value.to(model.device) for name, value in inputs.items()}
            with torch.inference_mode():
                output = getattr(model, method)(**placed)
            return unit(output.pooler_output.flatten().cpu().numpy())

        return self._runner.run(infer)
