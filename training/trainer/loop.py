"""The training loop that every method shares."""

from collections.abc import Callable, Sequence

import torch
from transformers import get_linear_schedule_with_warmup

from jobs import processes

# A run that starts again on the CPU must not count its first steps twice.
_reported_steps: set[int] = set()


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
        if step not in _reported_steps:
            processes.report(step=step, loss=loss.item())
            _reported_steps.add(step)
