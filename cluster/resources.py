"""The CPUs and GPUs that a run needs, and checks that the machine or cluster has them."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

import psutil

from graphopt.common.errors import InputError, notice

IN_A_JOB = "RAY_JOB_CONFIG_JSON_ENV_VAR"
DRIVER_GPUS = "graphopt_driver_gpus"
"""The job metadata key under which `submit` records the driver's GPUs."""
PROCESS_BYTES = 600e6
"""The approximate memory of a remote runner or learner before it loads a graph."""
GROWTH_SECONDS = 20
"""How long to wait for an autoscaler to react. It checks the demand every 5 seconds."""

Resources = dict[str, float]


def usable_gpus(gpus: float, user: str, remedy: str = "") -> float:
    """Cap `gpus` at one, the most that a process uses, with a notice that names `user`."""
    if gpus > 1:
        notice(f"{user} can use only one GPU, so it gets 1 instead of {gpus:g}. {remedy}".strip())
    return min(gpus, 1)


@dataclass(frozen=True)
class Request:
    """The remote runners and learners that a run needs, and the GPUs per learner."""

    runners: int = 0
    learners: int = 0
    gpus: float = 0

    def __post_init__(self) -> None:
        if self.learners > 1 and 0 < self.gpus <= 0.5:
            raise InputError(
                f"With --gpus {self.gpus:g}, learners would share a GPU, which NCCL does not "
                "allow. Give each its own with --gpus 1, or use --learners 1."
            )

    @property
    def workers(self) -> int:
        return self.runners + self.learners

    def check_this_machine(self) -> None:
        """Raise `InputError` if this machine lacks the memory or GPUs. Workers may share cores."""
        memory = psutil.virtual_memory().total
        if self.workers * PROCESS_BYTES > memory:
            raise InputError(
                f"{self.workers} runners and learners need {self.workers * PROCESS_BYTES / 1e9:.0f}"
                f" GB, and this machine has {memory / 1e9:.0f}. Ask for fewer, or use --address."
            )
        _check_own_gpus(max(self.learners, 1) if self.gpus else 0, "use --address")

    def check_cluster(self) -> None:
        """Wait for the cluster to scale up, or raise `InputError`. Ray would wait forever."""
        if self.gpus and not self.learners:
            remedy = "add --learners 1 to learn on another node, or submit with --driver-gpus 1"
            _check_own_gpus(1, remedy)
        on_gpus = self.learners if self.gpus else 0
        on_cpus = self.workers - on_gpus
        gpus, cpus = scale_up_for(({"GPU": self.gpus}, on_gpus), ({"CPU": 1}, on_cpus))
        if on_gpus > gpus:
            raise InputError(
                f"You asked for {on_gpus} learners with {self.gpus:g} GPU each, but the cluster "
                f"has room for {gpus} and did not scale up. Ask for fewer, or add GPU nodes."
                + driver_gpus_advice()
            )
        if on_cpus > cpus:
            raise InputError(
                f"The runners and learners need {on_cpus} CPUs, and the cluster has {cpus}. "
                "It did not scale up to that. Ask for fewer, or add nodes."
            )


def _check_own_gpus(wanted: int, remedy: str) -> None:
    if not wanted:
        return
    import torch

    if wanted > (present := torch.cuda.device_count()):
        raise InputError(
            f"Training needs {wanted} GPU(s), but torch finds {present} on this machine. "
            f"Leave --gpus out, or {remedy}."
        )


def scale_up_for(*needs: tuple[Resources, int]) -> list[int]:
    """Let the cluster scale up, and return how many processes fit for each (resources, count).

    Ray does not report its autoscaler's limits. The demand is therefore submitted as a placement
    group, which is kept for as long as nodes are being added.
    """
    import ray

    def room() -> list[int]:
        return [count_slots(each) if count else 0 for each, count in needs]

    def is_short() -> bool:
        return any(there < count for there, (_, count) in zip(room(), needs, strict=True))

    if not is_short():
        return room()
    print("Waiting for the cluster to add nodes.", file=sys.stderr)
    demand = ray.util.placement_group([each for each, count in needs for _ in range(count)])
    try:
        before, deadline = room(), time.monotonic() + GROWTH_SECONDS
        while is_short() and time.monotonic() < deadline:
            time.sleep(0.5)
            if room() != before or _has_pending_nodes():
                before, deadline = room(), time.monotonic() + GROWTH_SECONDS
        return room()
    finally:
        ray.util.remove_placement_group(demand)


def hide_gpus() -> None:
    """Hide all GPUs from this process. Ray leaves them visible even if it reserved none."""
    os.environ["CUDA_VISIBLE_DEVICES"] = ""


def driver_gpus() -> float:
    """Return the GPUs that the current Ray job has reserved for its driver."""
    return _reserved()[1].get("GPU", 0)


@cache
def _reserved() -> tuple[str | None, Resources]:
    """Return the node of the current Ray job's driver, and the resources reserved there."""
    import ray
    from ray.util.state import list_actors
    from ray.util.state.exception import RayStateApiException

    metadata = json.loads(os.environ.get(IN_A_JOB, "{}")).get("metadata", {})
    if "job_submission_id" not in metadata:
        return None, {}
    if DRIVER_GPUS in metadata:
        return ray.get_runtime_context().get_node_id(), {"GPU": float(metadata[DRIVER_GPUS])}
    # After a plain `ray job submit`, only the job's supervisor actor shows its resources.
    supervising = [("class_name", "=", "JobSupervisor"), ("state", "=", "ALIVE")]
    with suppress(RayStateApiException):  # A dashboard on loopback does not answer other nodes.
        for actor in list_actors(filters=supervising, detail=True):
            if actor.name.endswith(f"_{metadata['job_submission_id']}"):
                return actor.node_id, actor.required_resources
    return None, {}


def driver_gpus_advice() -> str:
    """Return a sentence to append to an error if the driver holds GPUs, or else ""."""
    held = driver_gpus()
    return f" The command itself holds {held:g} GPU: leave --driver-gpus out." if held else ""


def count_slots(each: Resources) -> int:
    """Return how many processes that need `each` fit on the cluster beside the driver."""
    import ray

    own_node, reserved = _reserved()

    def fitting(node: dict[str, Any], name: str) -> int:
        free = node["Resources"].get(name, 0)
        if node["NodeID"] == own_node:
            free = max(free - reserved.get(name, 0), 0)
        if each[name] >= 1:
            return int(free // each[name])
        return int(free) * int(1 / each[name] + 1e-9) + int(free % 1 / each[name] + 1e-9)

    return sum(min(fitting(node, name) for name in each) for node in ray.nodes() if node["Alive"])


def _has_pending_nodes() -> bool:
    """Look for pending nodes in `ray status`, the only public report of both autoscalers."""
    import ray

    @ray.remote(num_cpus=0)  # Run on a node, since a ray:// client cannot reach the GCS port.
    def status() -> str:
        address = ray.get_runtime_context().gcs_address
        command = [sys.executable, "-m", "ray.scripts.scripts", "status", "--address", address]
        return subprocess.run(command, capture_output=True, text=True).stdout

    report = ray.get(status.remote())
    return "Pending:" in report and "(no pending nodes)" not in report
