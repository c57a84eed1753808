"""One function over many items, as Ray tasks. Import this module inside `ray_session`."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import ray

from graphopt.cluster.resources import grow_for, seats
from graphopt.common.errors import GraphOptError

T = TypeVar("T")
R = TypeVar("R")


@ray.remote
def _apply(work: Callable[[Any], Any], item: Any) -> Any:
    return work(item)


def on_cluster(work: Callable[[T], R], items: Sequence[T], bytes_each: int) -> Iterator[R]:
    """The results in order. `work` is sent once, and a task that is lost with its node runs again.

    A few more tasks are out than can run, which an autoscaler takes as demand.
    """
    needs = {"CPU": 1.0, "memory": float(bytes_each)}
    if grow_for((needs, 1)) == [0]:
        raise GraphOptError(f"No node of the cluster has a CPU and {bytes_each / 1e9:.2g} GB.")
    task, shared = _apply.options(memory=bytes_each), ray.put(work)
    waiting, out = deque(items), deque[Any]()
    try:
        while waiting or out:
            for _ in range(min(2 * max(seats(needs), 1) - len(out), len(waiting))):
                out.append(task.remote(shared, waiting.popleft()))
            yield ray.get(out.popleft())
    except ray.exceptions.RayError as error:
        cause = str(error).strip().splitlines()[-1]
        raise GraphOptError(f"A task failed on the cluster: {cause}") from None
    finally:
        for call in out:
            ray.cancel(call)
