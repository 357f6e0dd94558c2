"""Starts the training process, and starts it again without the GPU if that fails."""

from collections.abc import Generator
from pathlib import Path

from jobs import processes

# After some CUDA errors, even training on the CPU fails in that process: torch still asks the GPU.
WITHOUT_GPU = {"CUDA_VISIBLE_DEVICES": "-1"}


def losses(folder: Path) -> Generator[list[float], None, None]:
    """Gives the losses of the steps so far, after each step and at least once a second."""
    for variables in [{}, WITHOUT_GPU]:
        so_far: list[float] = []
        gpu_failed = False
        with processes.started("training.trainer", folder, variables) as messages:
            for message in messages:
                if message and "loss" in message:
                    so_far.append(message["loss"])
                elif message:
                    gpu_failed = message["gpu_failed"]
                yield so_far
        if not gpu_failed:
            return
