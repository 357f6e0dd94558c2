"""Runs a local model with torch."""

from collections.abc import Iterable

import torch
from sentence_transformers.base.modules import Normalize

from core.arrays import Vectors
from search.encoders.spec import Batch


class Pipeline(torch.nn.Module):
    """A sentence-transformers model on plain tensors, up to its final scaling to unit length."""

    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        steps = list(model.children())
        self.model = torch.nn.Sequential(*steps[:-1] if isinstance(steps[-1], Normalize) else steps)

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        features = self.model({"input_ids": input_ids, "attention_mask": attention_mask})
        vectors: torch.Tensor = features["sentence_embedding"]
        return vectors


class TorchRuntime:
    """Runs a model on a GPU, or on the CPU where OpenVINO cannot run it faithfully."""

    def __init__(self, model: torch.nn.Module, device: str) -> None:
        self.label = f"torch on {device}"
        self.batch_tokens = 2048 if device == "cpu" else 32768
        self._device = device
        self._pipeline = Pipeline(model).to(device).eval()

    def run_one(self, batch: Batch) -> Vectors:
        with torch.inference_mode():
            inputs = [torch.from_numpy(array).to(self._device) for array in batch]
            vectors: Vectors = self._pipeline(*inputs).float().cpu().numpy()
        return vectors

    def run_many(self, batches: Iterable[Batch]) -> list[Vectors]:
        return [self.run_one(batch) for batch in batches]
