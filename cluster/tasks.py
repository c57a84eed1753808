"""Map a function over items as Ray tasks. Import this module inside `ray_session`."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import ray

from graphopt.cluster.resources import count_slots, scale_up_for
from graphopt.common.errors import GraphOptError

T = TypeVar("T")
R = TypeVar("R")


@ray.remote
def _apply(work: Callable[[Any], Any], item: Any) -> Any:
    return work(item)


def map_on_cluster(work: Callable[[T], R], items: Sequence[T], bytes_each: int) -> Iterator[R]:
    """Yield `work(item)` for each item in order, reserving `bytes_each` of memory per task.

    `work` is sent once, and a task that is lost with its node is retried. More tasks are submitted
    than can run at once, so that an autoscaler sees the demand.

    Raises:
        GraphOptError: No node can fit a task, or a task failed.
    """
    needs = {"CPU": 1.0, "memory": float(bytes_each)}
    if scale_up_for((needs, 1)) == [0]:
        raise GraphOptError(
            f"A task needs one CPU and {bytes_each / 1e9:.2g} GB of memory, which no node of the "
            "cluster has. Add a larger node."
        )
    task, shared = _apply.options(memory=bytes_each), ray.put(work)
    waiting, pending = deque(items), deque[Any]()
    try:
        while waiting or pending:
            for _ in range(min(2 * max(count_slots(needs), 1) - len(pending), len(waiting))):
                pending.append(task.remote(shared, waiting.popleft()))
            yield ray.get(pending.popleft())
    except ray.exceptions.RayError as error:
        cause = str(error).strip().splitlines()[-1]
        raise GraphOptError(f"A task failed on the cluster: {cause}") from None
    finally:
        for call in pending:
            ray.cancel(call)
