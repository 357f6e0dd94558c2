"""A picture's text, and its vector."""

import json
from pathlib import Path
from typing import IO, Any

import numpy as np

from core.arrays import Vectors
from search.encoders.encoder import unit

# A photo's stray marks are often read as a letter or two, with little confidence.
LEAST_CONFIDENCE = 0.8


class TextReader:
    def __init__(self) -> None:
        from rapidocr import EngineType, RapidOCR

        engines = {f"{step}.engine_type": EngineType.OPENVINO for step in ["Det", "Cls", "Rec"]}
        self._engine = RapidOCR(params=engines | {"Global.log_level": "critical"})

    def read(self, path: Path) -> str:
        from PIL import Image

        with Image.open(path) as picture:
            found = self._engine(picture, use_cls=False, text_score=LEAST_CONFIDENCE)
        text = "\n".join(line.strip() for line in found.txts or [] if line.strip())
        return text if sum(map(str.isalnum, text)) > 2 else ""


class Eye:
    """The features before any classifier. A CLIP-style model also puts texts among them."""

    def __init__(self, folder: Path) -> None:
        import torch
        from transformers import AutoModel, PreTrainedTokenizerFast
        from transformers.utils import logging

        logging.disable_progress_bar()
        logging.set_verbosity_error()
        options: dict[str, Any] = {"use_safetensors": True, "trust_remote_code": False}
        self._model: Any = AutoModel.from_pretrained(folder, dtype="float32", **options).eval()
        self._model.to("cuda" if torch.cuda.is_available() else "cpu")
        self.reads_text = hasattr(self._model, "get_text_features")
        if self.reads_text:  # From tokenizer.json, since SigLIP's own class needs sentencepiece.
            self._tokenizer: Any = PreTrainedTokenizerFast.from_pretrained(folder)
        scaling = json.loads((folder / "preprocessor_config.json").read_text())
        self._mean, self._deviation = (
            np.float32(scaling["image_mean"]),
            np.float32(scaling["image_std"]),
        )
        self._side = self._model.config.vision_config.image_size if self.reads_text else 224

    def picture(self, file: Path | IO[bytes]) -> Vectors:
        """The whole of it is squeezed into the square, since the damage may be at an edge."""
        import torch
        from PIL import Image

        with Image.open(file) as opened:
            square = opened.convert("RGB").resize((self._side,) * 2, Image.Resampling.BICUBIC)
        pixels = (np.asarray(square, np.float32) / 255 - self._mean) / self._deviation
        run = self._model.get_image_features if self.reads_text else self._model
        return self._vector(run, pixel_values=torch.from_numpy(pixels.transpose(2, 0, 1)[None]))

    def text(self, text: str) -> Vectors:
        length = self._model.config.text_config.max_position_embeddings
        tokens = self._tokenizer(
            text, padding="max_length", max_length=length, truncation=True, return_tensors="pt"
        )
        return self._vector(self._model.get_text_features, input_ids=tokens["input_ids"])

    def _vector(self, run: Any, **inputs: Any) -> Vectors:
        import torch

        with torch.inference_mode():
            output = run(**{name: value.to(self._model.device) for name, value in inputs.items()})
        return unit(output.pooler_output.flatten().cpu().numpy())
