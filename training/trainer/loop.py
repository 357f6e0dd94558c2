"""The training loop that every method shares."""

from collections.abc import Callable, Sequence

import torch
from transformers import get_linear_schedule_with_warmup

from jobs import processes


def optimise(
    optimisers: Sequence[torch.optim.Optimizer],
    steps: int,
    batch_loss: Callable[[], torch.Tensor],
) -> None:
    schedules = [get_linear_schedule_with_warmup(o, steps // 10, steps) for o in optimisers]
    for step in range(1, steps + 1):
        loss = batch_loss()
        if not loss.isfinite():
            raise ArithmeticError("The loss is no longer a number.")
        loss.backward()  # type: ignore[no-untyped-call]
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            schedule.step()
            optimiser.zero_grad()
        processes.report(step=step, loss=loss.item())
