"""Running the jobs of one change as tasks."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import ray

from .. import _native
from .._arguments import Place, positive
from ._errors import as_ours


def task_count(tasks: int | None, for_each_cpu: int) -> int:
    if tasks is not None:
        return positive("tasks", tasks)
    if not ray.is_initialized():
        ray.init()
    return max(1, int(ray.cluster_resources().get("CPU", 1))) * for_each_cpu


def run_jobs(
    place: Place,
    work: Callable[..., bytes],
    calls: Sequence[tuple[Any, ...]],
    remote_args: dict[str, Any] | None,
) -> list[bytes]:
    """The job that `work` gives for each of `calls`. If one fails, the others are discarded."""
    remote = ray.remote(work).options(**{"name": "skipstone", **(remote_args or {})})
    running = [remote.remote(*arguments) for arguments in calls]
    try:
        with as_ours():
            return list(ray.get(running))
    except BaseException:
        _give_up(place, running)
        raise


def _give_up(place: Place, running: list[Any]) -> None:
    """What cannot be removed here is left to a vacuum."""
    ended, others = ray.wait(running, num_returns=len(running), timeout=0)
    for task in others:
        ray.cancel(task)
    for task in ended:
        try:
            _native.discard_job(place, ray.get(task))
        except (ray.exceptions.RayError, OSError):
            continue
